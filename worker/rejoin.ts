// Taking a workflow over from a worker that is gone, without waiting out Temporal's timeouts.
import { randomUUID } from 'node:crypto';
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { thisBuild } from '../store/package';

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

/** Frees the workflow from the dead worker's sticky queue, and from a workflow task that it took and never finished. */
export async function unstick(
  client: Client,
  open: WorkflowExecutionDescription,
  since: number,
): Promise<void> {
  const { namespace } = client.options;
  const execution = { workflowId: open.workflowId, runId: open.runId };
  const task = open.raw.pendingWorkflowTask;
  const startedAt = Number(task?.startedTime?.seconds) * 1000 + Number(task?.startedTime?.nanos) / 1e6;
  if (task?.state === TASK_STARTED && startedAt < since) {
    // Unlike a new workflow, a reset keeps the signals that have not been handled.
    await client.workflowService.resetWorkflowExecution({
      namespace,
      workflowExecution: execution,
      workflowTaskFinishEventId: open.raw.workflowExecutionInfo?.historyLength,
      reason: 'Its worker died during a workflow task.',
      requestId: randomUUID(),
    });
  } else {
    await client.workflowService.resetStickyTaskQueue({ namespace, execution });
  }
}
