// Getting the worker and Temporal to let go of a session. Neither has to be there.
import type { Client } from '@temporalio/client';
import { close, type Command } from '../../store/cleanup/cleanse';
import { openErrand } from '../../store/record/errands';
import type { SessionRecord } from '../../store/record/session-record';
import { type SessionState, shouldRun } from '../../store/record/state';
import { connectIfRunning } from '../../worker/connection';
import type { Context } from '../command';
import { pauseSession } from '../session/pause';
import { awaitRecord, workerIsAlive } from '../session/service';

/** The worker cuts a closed session's steps at once, and need not say so in the record. */
const CUT_MS = 1000;
const TEMPORAL_MS = 5000;

/** A session that has stopped still carries out a skip, or a `done`. */
function hasStepsAtRest(state: SessionState): boolean {
  return !!openErrand(state) || [...state.tasks.values()].some((task) => task.skipRequested);
}

/** Resolves once no step of the session is writing, and none will again. */
export async function shut(context: Context, record: SessionRecord, command: Command): Promise<void> {
  if (shouldRun(record.state)) await pauseSession(context, record);
  if (!record.exists) return;
  close(record, command);
  const deadline = performance.now() + CUT_MS;
  await awaitRecord(
    context,
    record,
    () => !hasStepsAtRest(record.state) || !workerIsAlive(context) || performance.now() > deadline,
  );
}

/** Does nothing if Temporal is out of reach. A workflow whose record is gone can only end. */
export async function ifTemporalIsUp(
  { home, env }: Context,
  work: (client: Client) => Promise<unknown>,
): Promise<void> {
  const client = await connectIfRunning(home, env).catch(() => null);
  await client?.withDeadline(Date.now() + TEMPORAL_MS, () => work(client)).catch(() => undefined);
}

export function endWorkflow(context: Context, id: string, command: Command): Promise<void> {
  return ifTemporalIsUp(context, (client) => client.workflow.getHandle(id).terminate(`tilth ${command}`));
}
