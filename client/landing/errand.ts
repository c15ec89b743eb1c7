// Asking for an errand, and staying with it.
import { launchedAt, removeLaunch } from '../../store/launch';
import { withLock } from '../../store/lock';
import { type DoneErrand, ending, type Errand, PAUSED } from '../../store/record/errands';
import type { SessionRecord } from '../../store/record/session-record';
import type { Context } from '../command';
import { awaitRecord, lendShell, setGoing, workerIsAlive } from '../session/service';
import { onInterrupt } from '../watch/watch';

/** Runs `work` on the latest record, while no other command can set the session going. */
export function exclusively<T>(record: SessionRecord, work: () => Promise<T>): Promise<T> {
  return withLock(record.paths.launchLock, () => {
    record.refresh();
    return work();
  });
}

export function isAtWork(context: Context, { ended, handle }: Errand): boolean {
  return !ended && workerIsAlive(context) && launchedAt(context.home, handle) > 0;
}

/** From here on, a worker sees the errand through whatever becomes of this process. */
export function handOver(context: Context, record: SessionRecord, { ended, handle }: Errand): void {
  if (!ended) lendShell(context, handle, record.paths.dir, null);
}

/** Waits for its end, or until no worker is left to bring that about. False if the user would not wait. */
export async function attend(
  context: Context,
  record: SessionRecord,
  errand: Errand,
  onLook?: () => void,
): Promise<boolean> {
  let waiting = true;
  onInterrupt(() => (waiting = false));
  if (!errand.ended) await setGoing(context, errand.handle);
  await awaitRecord(context, record, () => {
    onLook?.();
    return errand.ended || !waiting;
  });
  return errand.ended || waiting;
}

/** Resolves once it has stopped. With no worker, nothing is in flight and nobody else will say so. */
export async function interruptDone(
  context: Context,
  record: SessionRecord,
  errand: DoneErrand,
): Promise<void> {
  record.append({ type: 'done_interrupted', payload: { step: errand.handle } });
  await awaitRecord(context, record, () => !isAtWork(context, errand));
  record.append(ending(errand, PAUSED));
  removeLaunch(context.home, errand.handle);
  context.out.say(`Stopped ${errand.handle}.`);
}
