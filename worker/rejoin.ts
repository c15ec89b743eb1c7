// Taking a workflow over from a worker that is gone, without waiting out Temporal's timeouts.
import { randomUUID } from 'node:crypto';
import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { thisBuild } from '../core/system/package';

type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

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

/** The run's latest events, newest first. */
async function latestEvents(
  { workflowService, options: { namespace } }: Client,
  { workflowId, runId }: WorkflowExecutionDescription,
): Promise<HistoryEvent[]> {
  const execution = { workflowId, runId };
  const { history } = await workflowService.getWorkflowExecutionHistoryReverse({ namespace, execution });
  return history?.events ?? [];
}

/** What reached the run after its last workflow task, oldest first. */
async function unheardBy(client: Client, ended: WorkflowExecutionDescription): Promise<HistoryEvent[]> {
  const events = await latestEvents(client, ended);
  const lastTask = events.findIndex((event) => event.workflowTaskCompletedEventAttributes);
  return events.slice(0, lastTask < 0 ? undefined : lastTask).reverse();
}

/** Sends the signals and any cancellation among `events` to the workflow's current run. */
async function passOn(client: Client, workflowId: string, events: HistoryEvent[]): Promise<void> {
  const { workflowService, workflow, options } = client;
  for (const event of events) {
    if (event.workflowExecutionCancelRequestedEventAttributes) await workflow.getHandle(workflowId).cancel();
    const { signalName, input } = event.workflowExecutionSignaledEventAttributes ?? {};
    if (!signalName) continue;
    const to = { namespace: options.namespace, workflowExecution: { workflowId } };
    await workflowService.signalWorkflowExecution({ ...to, signalName, input });
  }
}

/** Ends a workflow that other code began, since its history may not replay, and has `start` begin the next. */
export async function replace(
  client: Client,
  open: WorkflowExecutionDescription,
  start: () => Promise<void>,
): Promise<void> {
  await client.workflow.getHandle(open.workflowId, open.runId).terminate('Replaced by an upgrade.');
  await start();
  await passOn(client, open.workflowId, await unheardBy(client, open));
}

/** Whether the workflow has a task that this worker is at, or will come to. `since` is when it last lost its tasks. */
export function isInHand({ raw }: WorkflowExecutionDescription, since: number): boolean {
  const task = raw.pendingWorkflowTask;
  const startedAt = Number(task?.startedTime?.seconds) * 1000 + Number(task?.startedTime?.nanos) / 1e6;
  return !!task && (task.state !== TASK_STARTED || startedAt >= since);
}

/** Frees the workflow from the dead worker's sticky queue, and from a workflow task that it took and never finished. */
export async function unstick(
  client: Client,
  open: WorkflowExecutionDescription,
  since: number,
): Promise<void> {
  const { workflowService, options } = client;
  const { namespace } = options;
  const execution = { workflowId: open.workflowId, runId: open.runId };
  if (!open.raw.pendingWorkflowTask || isInHand(open, since)) {
    await workflowService.resetStickyTaskQueue({ namespace, execution });
    return;
  }

  const resetTo = (event: HistoryEvent['eventId']): Promise<unknown> =>
    workflowService.resetWorkflowExecution({
      namespace,
      workflowExecution: execution,
      workflowTaskFinishEventId: event,
      reason: 'Its worker died during a workflow task.',
      requestId: randomUUID(),
    });
  await resetTo(open.raw.workflowExecutionInfo?.historyLength).catch(async () => {
    // A task that began in one write with the end of the last is no point to reset to, so that one is done again too.
    const events = await latestEvents(client, open);
    await resetTo(events.find((event) => event.workflowTaskCompletedEventAttributes)?.eventId);
  });
  // A reset keeps the signals that have not been handled, but drops a cancellation.
  const unheard = await unheardBy(client, open);
  await passOn(
    client,
    open.workflowId,
    unheard.filter((event) => !event.workflowExecutionSignaledEventAttributes),
  );
}
