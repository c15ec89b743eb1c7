// Getting the worker and Temporal to let go of a session. Neither has to be there.
import type { Client } from '@temporalio/client';
import { close, type Command } from '../../core/session/cleanup/cleanse';
import type { SessionRecord } from '../../core/session/record/session-record';
import { shouldRun } from '../../core/session/record/state';
import { connectIfRunning } from '../../worker/connection';
import type { Context } from '../command';
import { pauseSession } from '../session/service';

const TEMPORAL_MS = 5000;

/** Stops the session for good. The worker then cuts any step that is left, whose lock the clean-up waits for. */
export async function closeSession(context: Context, record: SessionRecord, command: Command): Promise<void> {
  if (shouldRun(record.state)) await pauseSession(context, record);
  if (record.exists) close(record, command);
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
