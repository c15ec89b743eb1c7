import {
  ActivityCancellationType,
  CancellationScope,
  condition,
  isCancellation,
  proxyActivities,
  proxyLocalActivities,
} from '@temporalio/workflow';
import type { Activities } from '../activities';

// A step records its own failures, so an attempt fails only with its worker or its disk, and trying again costs nothing.
const retry = { initialInterval: '500ms', maximumInterval: '5s' } as const;

// Letting go of a step leaves it running, to be joined again. Only the record stops one.
const cancellationType = ActivityCancellationType.ABANDON;

export const steps = proxyActivities<Activities>({
  startToCloseTimeout: '7 days',
  heartbeatTimeout: '20s',
  retry,
  cancellationType,
});

/** Reading the record, or writing a signal to it, takes a moment and needs no round trip to the server. */
export const record = proxyLocalActivities<Pick<Activities, 'readRecord' | 'applySignal'>>({
  startToCloseTimeout: '1 minute',
  retry,
  cancellationType,
});

/** Runs `work` until it ends or `disturbed` turns true, and then lets go of whatever steps it has in flight. */
export async function until(disturbed: () => boolean, work: () => Promise<unknown>): Promise<void> {
  const scope = new CancellationScope();
  try {
    await scope.run(() => Promise.race([work(), condition(disturbed)]));
  } catch (error) {
    if (!isCancellation(error)) throw error;
  } finally {
    scope.cancel();
  }
}
