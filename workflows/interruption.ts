import { CancellationScope, condition, isCancellation, workflowInfo } from '@temporalio/workflow';

// A new worker replays the history before it can go on, so it is kept far shorter than Temporal's own limit.
const MAX_HISTORY_EVENTS = 600;
// When its steps have been let go of anyway, a new run costs little, and spares the next worker most of its replay.
const WORTH_SHEDDING_EVENTS = 100;

export const historyIsWorthShedding = (): boolean => workflowInfo().historyLength > WORTH_SHEDDING_EVENTS;

export function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return historyLength > MAX_HISTORY_EVENTS || continueAsNewSuggested;
}

/** Runs `work` until it ends or `disturbed` turns true, and then lets go of whatever it has in flight. */
export async function until(disturbed: () => boolean, work: () => Promise<void>): Promise<void> {
  const scope = new CancellationScope();
  try {
    await scope.run(() => Promise.race([work(), condition(disturbed)]));
  } catch (error) {
    if (!isCancellation(error)) throw error;
  } finally {
    scope.cancel();
  }
}
