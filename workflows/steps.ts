import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities, StepResult } from '../activities';
import type { FailureReason } from '../core/session/record/events';
import type { SessionKey, TaskFacts } from '../core/session/record/facts';
import type { StepKind } from '../core/session/record/position';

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

/** For steps that take a moment and keep their result in the record. They save a round trip to the server. */
export const quickSteps = proxyLocalActivities<Activities>({
  startToCloseTimeout: '1 minute',
  retry,
  cancellationType,
});

const QUICK_TOOLS: TaskFacts['tool'][] = ['read_file', 'write_file', 'edit_file'];

const ACTIVITY = {
  begin: 'beginTask',
  setup: 'setUp',
  ask: 'askWorker',
  compact: 'compact',
  tool: 'runTool',
  check: 'runChecks',
  review: 'review',
  land: 'land',
  skip: 'skipTask',
} as const satisfies Record<StepKind, keyof Activities>;

/** Takes the task's next step, or fails it. */
export function takeStep(
  session: SessionKey,
  task: TaskFacts,
  failure: FailureReason | null,
): Promise<StepResult> {
  const { id, attempt, iteration, next, call, tool } = task;
  const key = { ...session, task: id, attempt, iteration, next, call };
  if (failure) return steps.failTask.executeWithOptions({ summary: `${id} · ${failure}` }, [key, failure]);
  const via = next === 'tool' && QUICK_TOOLS.includes(tool) ? quickSteps : steps;
  return via[ACTIVITY[next ?? 'begin']].executeWithOptions({ summary: summaryOf(task) }, [key]);
}

function summaryOf({ id, iteration, next, tool }: TaskFacts): string {
  if (next === 'begin' || next === 'setup' || next === 'skip') return `${id} · ${next}`;
  if (next === 'ask') return `${id} · iteration ${iteration + 1} · model`;
  return `${id} · iteration ${iteration} · ${tool ?? next}`;
}
