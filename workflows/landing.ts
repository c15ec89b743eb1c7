// What a user asks of a session after its run. Each takes a handle alone: the request is in the record,
// where only the CLI can have put it, so to start one of these from outside does nothing.
import { getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import { syncSignal } from './messages';
import { steps, until } from './steps';

/** Renews a session's Proof. */
export async function done(handle: string): Promise<void> {
  await untilFinished(() => steps.renewProof(handle));
}

/** Lands the approved commit. Until the target has moved, any obstacle ends it with nothing changed. */
export async function accept(handle: string): Promise<void> {
  await untilFinished(async () => {
    for (const step of [steps.moveTarget, steps.updateCheckouts, steps.writeNote, steps.cleanse]) {
      if (!(await step(handle))) return;
    }
  });
  // A stopped session's workflow is still open, and ends when it reads that the session is archived.
  const session = getExternalWorkflowHandle(handle.replace(/^accept-\d+-/, ''));
  await session.signal(syncSignal).catch(() => undefined);
}

/** A step that is asked for twice is done once. So when a new worker calls, `work` just begins again. */
async function untilFinished(work: () => Promise<unknown>): Promise<void> {
  let called = false;
  setHandler(syncSignal, () => void (called = true), { description: 'Rejoin the step in flight.' });
  do {
    called = false;
    await until(() => called, work);
  } while (called);
}
