// Setting the workflow of a session or a job going, or having it read its record again.
import type { Client } from '@temporalio/client';
import { parseHandle } from '../core/session/record/jobs';
import { type Home, machineName } from '../core/system/home';
import { thisBuild } from '../core/system/package';
import { syncSignal } from '../workflows/messages';

/** Starts the workflow if Temporal has none open. The record is all that a new one needs. */
export async function wake(client: Client, home: Home, id: string): Promise<void> {
  const machine = machineName(home);
  await client.workflow.signalWithStart(parseHandle(id)?.kind ?? 'session', {
    workflowId: id,
    args: [id],
    taskQueue: machine,
    signal: syncSignal,
    // A task that times out is replayed from the start, so a short limit keeps a busy worker from ever catching up.
    workflowTaskTimeout: '1 minute',
    memo: { machine, workflows: thisBuild().workflows },
  });
}
