import type { Client } from '@temporalio/client';
import { parseHandle } from '../core/session/record/jobs';
import { type Home, machineName } from '../core/system/home';
import { thisBuild } from '../core/system/package';
import { syncSignal } from '../workflows/messages';

/** Has the workflow of a session or a job read its record again, and starts it if Temporal has none open. */
export async function wake(client: Client, home: Home, id: string): Promise<void> {
  const machine = machineName(home);
  await client.workflow.signalWithStart(parseHandle(id)?.kind ?? 'session', {
    workflowId: id,
    args: [id],
    taskQueue: machine,
    signal: syncSignal,
    // A worker that dies in a workflow task holds its workflow up for this long.
    workflowTaskTimeout: '10s',
    memo: { machine, workflows: thisBuild().workflows },
  });
}
