// Asking for a job, and staying with it.
import { launchedAt, removeLaunch } from '../../core/session/launch';
import { jobEndEvent, PAUSED } from '../../core/session/record/jobs';
import type { SessionRecord } from '../../core/session/record/session-record';
import type { DoneJob, Job } from '../../core/session/record/state';
import { withLock } from '../../core/system/lock';
import type { Context } from '../command';
import { awaitRecord, ensureRunning, saveShell, workerIsAlive } from '../session/service';
import { onInterrupt } from '../watch/watch';

/** Runs `work` on the latest record, while no other command can set the session going. */
export function exclusively<T>(record: SessionRecord, work: () => Promise<T>): Promise<T> {
  return withLock(record.paths.launchLock, () => {
    record.refresh();
    return work();
  });
}

export function isAtWork(context: Context, { ended, handle }: Job): boolean {
  return !ended && workerIsAlive(context) && launchedAt(context.home, handle) > 0;
}

/** From here on, a worker sees the job through whatever becomes of this process. */
export function handOver(context: Context, record: SessionRecord, { ended, handle }: Job): void {
  if (!ended) saveShell(context, handle, record.paths.dir, null);
}

/** Waits for its end, or until no worker is left to bring that about. False if the user would not wait. */
export async function attend(
  context: Context,
  record: SessionRecord,
  job: Job,
  onLook?: () => void,
): Promise<boolean> {
  let waiting = true;
  onInterrupt(() => (waiting = false));
  if (!job.ended) await ensureRunning(context, job.handle);
  await awaitRecord(context, record, () => {
    onLook?.();
    return job.ended || !waiting;
  });
  return job.ended || waiting;
}

/** Resolves once it has stopped. With no worker, nothing is in flight and nobody else will say so. */
export async function interruptDone(context: Context, record: SessionRecord, job: DoneJob): Promise<void> {
  record.append({ type: 'done_interrupted', payload: { step: job.handle } });
  await awaitRecord(context, record, () => !isAtWork(context, job));
  record.append(jobEndEvent(job, PAUSED));
  removeLaunch(context.home, job.handle);
  context.out.say(`Stopped ${job.handle}.`);
}
