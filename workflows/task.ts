import type { Caps } from '../core/inputs/settings/model';
import type { FailureReason } from '../core/session/record/events';
import type { TaskFacts } from '../core/session/record/facts';
import type { Board } from './board';
import { takeStep } from './steps';

const MAX_QUIET_REPLIES = 3;

/**
 * One task, from wherever it stands: begin, set up, then ask the worker and run its tools until it
 * submits a case; check, review and land that case, or go back to asking.
 */
export async function runTask(board: Board, from: TaskFacts): Promise<void> {
  let task = from;
  do {
    const failure = limitReached(task, board.facts.limits);
    task = board.noteTask(await takeStep(board.key(), task, failure));
  } while (task.next && !task.stop && !board.outdated);
}

/** Limits are checked before a model is called, so what has been paid for is always carried through. */
export function limitReached(task: TaskFacts, caps: Caps): FailureReason | null {
  const asksWorker = task.next === 'ask' || task.next === 'compact';
  const reviewsSpent = caps.evaluations > 0 && task.evaluations >= caps.evaluations;
  if (reviewsSpent && (asksWorker || task.next === 'review')) return 'evaluator_cap';
  if (!asksWorker) return null;
  if (task.quietReplies >= MAX_QUIET_REPLIES) return 'no_case';
  return task.iteration >= caps.iterations ? 'iter_cap' : null;
}
