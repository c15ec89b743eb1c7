// Where the session's branch stands.
import { TilthError } from '../../store/errors';
import { headRef } from '../../store/source';
import type { LiveSession } from '../live/live-session';

/** A branch that has been deleted is made again where the session last put it. */
export async function branchTip(session: LiveSession): Promise<string> {
  const { branch, tip } = session.state;
  const repo = await session.repo();
  const found = await repo.resolve(headRef(branch));
  if (found) return found;
  const known = tip && (await repo.resolve(tip));
  if (!known)
    throw new TilthError(`The branch ${branch} is gone, and the repo has no commit to make it again at.`);
  await repo.setRef(headRef(branch), known, null);
  return known;
}
