import type { Client } from '@temporalio/client';
import { prune } from '../../core/session/cleanup/prune';
import { launchedAt } from '../../core/session/launch';
import { listSessions } from '../../core/session/record/catalog';
import { type Home, machineName } from '../../core/system/home';
import { type Context, EXIT, type Result } from '../command';
import { cleanupJson, ifTemporalIsUp, printCleanup } from '../session/cleanup';
import { styled } from '../terminal';

/** A clean-up that ran with no service could not end its session's workflow. */
async function endOrphans(client: Client, home: Home, removed: string[]): Promise<void> {
  const open = listSessions(home).filter((session) => 'damaged' in session || !session.archived);
  const query = "WorkflowType = 'session' AND ExecutionStatus = 'Running'";
  for await (const { workflowId: id, taskQueue } of client.workflow.list({ query })) {
    if (taskQueue !== machineName(home) || launchedAt(home, id) || open.some((each) => each.id === id))
      continue;
    // The listing lags, so the workflow may have ended already.
    await client.workflow
      .getHandle(id)
      .terminate('tilth prune')
      .then(
        () => removed.push(`the workflow of ${id}`),
        () => undefined,
      );
  }
}

export async function run(context: Context): Promise<Result> {
  const { home, env, cwd, out } = context;
  const { finished, removed, remaining } = await prune(home, env, cwd);
  await ifTemporalIsUp(context, (client) => endOrphans(client, home, removed));

  for (const cleanup of finished) {
    out.say(`Finished the ${cleanup.command} of session `, styled('bold', cleanup.id));
    printCleanup(out, cleanup);
  }
  printCleanup(out, { saved: null, rescued: [], removed, skipped: [], remaining });
  if (finished.length + removed.length + remaining.length === 0) out.say('There is nothing to clear.');
  return {
    json: { finished: finished.map(cleanupJson), removed, remaining },
    exit: remaining.length > 0 ? EXIT.stopped : EXIT.done,
  };
}
