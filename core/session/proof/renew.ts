import { TilthError } from '../../system/errors';
import { jobEndEvent, PAUSED } from '../record/jobs';
import type { JobStep } from '../step';
import { prove } from './prove';

/** If the worker's shutdown cuts this, it ends nothing, and the next worker runs the checks that are left. */
export async function renewProof(step: JobStep): Promise<void> {
  const { session, job } = step;
  if (job.kind !== 'done') return;
  const isDue = !job.proof && !job.interrupted && !session.gone;
  const outcome = isDue ? await session.keepingCleanupOut(() => prove(step, job.handle)) : null;
  if (job.proof) return session.append(jobEndEvent(job));
  if (job.interrupted) return session.append(jobEndEvent(job, PAUSED));
  if (session.gone) throw new TilthError('The session was cleaned up meanwhile.');
  if (outcome?.kind === 'unprovable') throw new TilthError(outcome.why);
  if (outcome?.kind === 'stopped') session.append(jobEndEvent(job, outcome.cause));
}
