// Taking a workflow over from a worker that is gone, without waiting out Temporal's timeouts.
import { randomUUID } from 'node:crypto';
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { thisBuild } from '../store/package';

type ResetPoint = Parameters<
  Client['workflowService']['resetWorkflowExecution']
>[0]['workflowTaskFinishEventId'];

const TASK_STARTED = 2;

export async function describe(client: Client, id: string): Promise<WorkflowExecutionDescription | null> {
  try {
    return await client.workflow.getHandle(id).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  }
}

export function isOfThisBuild({ memo }: WorkflowExecutionDescription): boolean {
  return memo?.workflows === thisBuild().workflows;
}

/** Ends a workflow that other code began, since its history may not replay. Its record starts the next. */
export async function retireIfOutdated(client: Client, open: WorkflowExecutionDescription): Promise<boolean> {
  if (isOfThisBuild(open)) return false;
  await client.workflow.getHandle(open.workflowId, open.runId).terminate('Replaced by an upgrade.');
  return true;
}

/** Whether the workflow has a task that this worker is at, or will come to. `since` is when it last lost its tasks. */
export function isInHand({ raw }: WorkflowExecutionDescription, since: number): boolean {
  const task = raw.pendingWorkflowTask;
  const startedAt = Number(task?.startedTime?.seconds) * 1000 + Number(task?.startedTime?.nanos) / 1e6;
  return !!task && (task.state !== TASK_STARTED || startedAt >= since);
}

/** Frees the workflow from the dead worker's sticky queue, and from a workflow task that it took and never finished. */
export async function unstick(
  { workflowService, options: { namespace } }: Client,
  open: WorkflowExecutionDescription,
  since: number,
): Promise<void> {
  const execution = { workflowId: open.workflowId, runId: open.runId };
  if (!open.raw.pendingWorkflowTask || isInHand(open, since)) {
    await workflowService.resetStickyTaskQueue({ namespace, execution });
    return;
  }

  // Unlike a new workflow, a reset keeps the signals that have not been handled.
  const resetTo = (event: ResetPoint): Promise<unknown> =>
    workflowService.resetWorkflowExecution({
      namespace,
      workflowExecution: execution,
      workflowTaskFinishEventId: event,
      reason: 'Its worker died during a workflow task.',
      requestId: randomUUID(),
    });
  await resetTo(open.raw.workflowExecutionInfo?.historyLength).catch(async () => {
    // A task that began in one write with the end of the last is no point to reset to, so that one is done again too.
    const { history } = await workflowService.getWorkflowExecutionHistoryReverse({ namespace, execution });
    await resetTo(history?.events?.find((event) => event.workflowTaskCompletedEventAttributes)?.eventId);
  });
}
