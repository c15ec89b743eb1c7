import { requestStop } from '../../core/session/record/controls';
import { readRunningMs } from '../../core/session/record/running-time';
import type { SessionRecord } from '../../core/session/record/session-record';
import { shouldRun } from '../../core/session/record/state';
import type { Context } from '../command';
import { awaitRecord, workerIsAlive } from './service';

/** Resolves once the session has stopped. It needs no server: the worker watches the record. */
export async function pauseSession(context: Context, record: SessionRecord): Promise<void> {
  const { run } = record.state;
  const hasStopped = (): boolean => !shouldRun(record.state) || record.state.run !== run;
  requestStop(record, { reason: 'interrupted', detail: 'Paused.' });
  await awaitRecord(context, record, () => hasStopped() || !workerIsAlive(context));
  if (!record.exists) return;
  // With no worker, nothing is in flight and nobody else will say so.
  record.update(({ halt }) => [
    halt &&
      !hasStopped() && {
        type: 'stop',
        payload: { ...halt, step: `run/${run}`, running_ms: readRunningMs(record) },
      },
  ]);
}
