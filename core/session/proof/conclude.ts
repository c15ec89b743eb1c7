import { snapshotRef } from '../../git/refs';
import { TilthError } from '../../system/errors';
import { digest } from '../../text/digest';
import { listed } from '../../text/format';
import { isSettled } from '../record/state';
import type { SessionStep } from '../step';
import { stopSession } from '../stop';
import { prove } from './prove';

/** Proves the finished branch, and ends the session. */
export async function conclude(step: SessionStep): Promise<void> {
  const { session, signal } = step;
  const { state } = session;
  const open = [...state.tasks.values()].filter((task) => !isSettled(task)).map(({ id }) => id);
  if (open.length > 0) throw new TilthError(`These tasks wait for each other: ${listed(open)}.`);

  const key = `proof/${state.run}`;
  const outcome = session.record.has('proof', key) ? null : await prove(step, key);
  if (signal.aborted) return;
  if (outcome?.kind === 'stopped') return session.halt(outcome.cause);
  if (outcome?.kind === 'unprovable')
    session.append({ type: 'notice', payload: { step: key, text: outcome.why } });

  for (const { message } of state.steers) {
    const text = `No task was left to take your message: ${message}`;
    session.append({ type: 'notice', payload: { step: digest(text), text } });
  }

  await (await session.repo()).deleteRefs(snapshotRef(session.id, '').replace(/\/$/, ''));
  const isFinished = (): boolean => !state.halt && [...state.tasks.values()].every(isSettled);
  await stopSession(session, () => (isFinished() ? { reason: 'all_done' } : null));
}
