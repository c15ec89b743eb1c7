// What makes every step idempotent: it runs only if the record still stands where its key says.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Launch, readLaunch, removeLaunch } from '../core/session/launch';
import type { LiveSession } from '../core/session/live-session';
import { type SessionKey, type StepKey, taskFacts } from '../core/session/record/facts';
import { type Job, jobEndEvent, openJob, parseHandle } from '../core/session/record/jobs';
import { nextStep } from '../core/session/record/position';
import {
  type AttemptStep,
  holdEvent,
  type JobWork,
  type SessionStep,
  type TaskWork,
} from '../core/session/step';
import { assertNoOperation } from '../core/session/worktrees/follow-user';
import { openWorktree } from '../core/session/worktrees/worktrees';
import { cancellable } from '../core/system/cancellation';
import type { Sessions } from './sessions';

/** Failing the attempt leaves the step to the next worker. */
export function refuseWhileDraining(session: LiveSession): void {
  if (session.draining.aborted) throw new Error('The worker is shutting down.');
}

/** A step that is cut has this long to put its files in order. Then its git calls are cut too, as a crash would. */
const GRACE_MS = 1000;

/** Runs a step's work. What fails only because the step was cut is no failure: the next try makes up for it. */
export async function untilCut(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  const overdue = new AbortController();
  signal.addEventListener(
    'abort',
    () => void sleep(GRACE_MS, null, { ref: false }).then(() => overdue.abort()),
  );
  await cancellable(overdue.signal, work).catch((error: unknown) => {
    if (!overdue.signal.aborted) throw error;
  });
}

export function runSessionStep(
  session: LiveSession,
  key: SessionKey,
  work: (step: SessionStep) => Promise<void>,
): Promise<void> {
  const isCut = (): boolean => session.halted;
  return session.registry.run('session', isCut, async (signal) => {
    refuseWhileDraining(session);
    if (isCut() || session.state.revision !== key.revision) return;
    await untilCut(signal, () => work({ session, signal })).catch(
      (error: unknown) => session.gone || session.halt(session.causeOf(error)),
    );
  });
}

export function runTaskStep(session: LiveSession, key: StepKey, work: TaskWork): Promise<void> {
  const { state } = session;
  const isCut = (): boolean => {
    if (key.next === 'skip') return session.gone || state.halt !== null;
    const task = state.tasks.get(key.task);
    return session.halted || !task || nextStep(state, task) === 'skip';
  };
  return session.registry.run(key.task, isCut, async (signal) => {
    refuseWhileDraining(session);
    const task = state.tasks.get(key.task);
    if (!task || isCut() || state.revision !== key.revision || (task.held && key.next !== 'skip')) return;
    const { attempt, iteration, next, call } = taskFacts(state, task);
    if (attempt !== key.attempt || iteration !== key.iteration || next !== key.next || call !== key.call)
      return;
    // The cause goes to the record and not to Temporal, since it can quote paths and code.
    await untilCut(signal, () => work({ session, task, signal })).catch(
      (error: unknown) => session.gone || session.append(holdEvent(task, session.causeOf(error))),
    );
  });
}

/** For steps within a conversation. A worktree that had to be rebuilt is set up first, so the step may have to wait. */
export function inAttempt(perform: (step: AttemptStep) => Promise<void>): TaskWork {
  return async (step) => {
    const { attempt, work } = step.task;
    if (!attempt || !work?.base) return;
    const worktree = await openWorktree(step.session, work.worktree);
    if (nextStep(step.session.state, step.task) === 'setup' || step.signal.aborted) return;
    // A command that a crash cut may have begun the operation itself, and its step ends that.
    if (!attempt.openCall || attempt.submission) assertNoOperation(worktree);
    await perform({ ...step, attempt, work, base: work.base, worktree });
  };
}

// What makes a step of `done` or `accept` safe to ask for: it runs only while the record has that job open.

/** Null unless the job is open, and a shell has lent it its environment. */
export function jobAt(
  sessions: Sessions,
  handle: string,
): { session: LiveSession; job: Job; launch: Launch } | null {
  const id = parseHandle(handle)?.session;
  const launch = id && readLaunch(sessions.deps.home, handle);
  const session = launch && sessions.open(id, launch.dir);
  const job = session && openJob(session.state);
  return job && job.handle === handle ? { session, job, launch } : null;
}

/** True if the job is to go on. A failure ends it, with its cause in the record and not in Temporal. */
export async function runJobStep(sessions: Sessions, handle: string, work: JobWork): Promise<boolean> {
  const found = jobAt(sessions, handle);
  if (!found) return false;
  const { session, job, launch } = found;
  const isCut = (): boolean => session.gone || (job.kind === 'done' && job.interrupted);
  return session.registry.run('session', isCut, async (signal) => {
    refuseWhileDraining(session);
    if (job.ended) return false;
    await session
      .withLaunch(launch, () => untilCut(signal, () => work({ session, job, signal })))
      .catch(
        (error: unknown) => session.record.exists && session.append(jobEndEvent(job, session.causeOf(error))),
      );
    if (job.ended) removeLaunch(sessions.deps.home, handle);
    // A step that the shutdown cut is left to the next worker.
    else refuseWhileDraining(session);
    return !job.ended && session.record.exists;
  });
}
