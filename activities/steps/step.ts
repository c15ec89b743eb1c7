// What makes every step idempotent: it runs only if the record still stands where its key says.
import { setTimeout as sleep } from 'node:timers/promises';
import { cancellable } from '../../store/cancellation';
import { digest } from '../../store/digest';
import type { Worktree } from '../../store/git/worktree';
import type { Cause, NewEvent, Role } from '../../store/record/events';
import { taskFacts } from '../../store/record/facts';
import { nextStep } from '../../store/record/position';
import type { Attempt, TaskState, Work } from '../../store/record/state';
import type { SessionKey, StepKey } from '..';
import type { LiveSession } from '../live/live-session';
import { assertNoOperation } from '../workspace/follow-user';
import { openWorktree } from '../workspace/worktrees';

export interface SessionStep {
  session: LiveSession;
  signal: AbortSignal;
}

export interface TaskStep extends SessionStep {
  task: TaskState;
}

export interface AttemptStep extends TaskStep {
  attempt: Attempt;
  work: Work;
  /** The commit that the task's work is measured from. */
  base: string;
  worktree: Worktree;
}

export type TaskWork = (step: TaskStep) => Promise<void>;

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
      (error: unknown) => session.gone || session.append(held(task, session.causeOf(error))),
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
    if (!attempt.openCall || attempt.claim) assertNoOperation(worktree);
    await perform({ ...step, attempt, work, base: work.base, worktree });
  };
}

/** The task waits where it is. */
export function held(task: TaskState, cause: Cause): NewEvent {
  return { type: 'task_held', payload: { task_id: task.id, ...cause } };
}

/** The fields that tie an event to its task and iteration. */
export function about(
  { session, task }: TaskStep,
  iter = task.iteration,
  attempt = task.attempts,
): { task_id: string; trace_id: string; span_id: string; iter: number } {
  const trace = digest(`${session.id}/${task.id}/${attempt}`);
  return { task_id: task.id, trace_id: trace, span_id: digest(`${trace}/${iter}`, 16), iter };
}

export function promptEvent(
  where: ReturnType<typeof about> & { step: string },
  role: Role,
  system: string,
  content: string,
): NewEvent {
  return {
    type: 'prompt_assembled',
    payload: { ...where, role, system, content, chars: content.length, truncated: false },
  };
}
