import { TilthError } from '../../store/errors';
import { ending, PAUSED } from '../../store/record/errands';
import { prove } from '../proof';
import type { ErrandStep } from './errand';

/** If the worker's shutdown cuts this, it ends nothing, and the next worker runs the checks that are left. */
export async function renewProof(step: ErrandStep): Promise<void> {
  const { session, errand } = step;
  if (errand.kind !== 'done') return;
  const isDue = !errand.proof && !errand.interrupted && !session.gone;
  const outcome = isDue ? await session.keepingCleanupOut(() => prove(step, errand.handle)) : null;
  if (errand.proof) return session.append(ending(errand));
  if (errand.interrupted) return session.append(ending(errand, PAUSED));
  if (session.gone) throw new TilthError('The session was cleaned up meanwhile.');
  if (outcome?.kind === 'unprovable') throw new TilthError(outcome.why);
  if (outcome?.kind === 'stopped') session.append(ending(errand, outcome.cause));
}
