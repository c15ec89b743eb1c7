// Where the session's branch stands.
import { TilthError } from '../../system/errors';
import { usersCheckouts } from '../landing/target';
import type { LiveSession } from '../live-session';
import { headRef } from '../source';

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

/** Moving the branch under a checkout of the user's would leave its files as a change that undoes the move. */
export async function assertBranchIsFree(session: LiveSession): Promise<void> {
  const { branch } = session.state;
  const [elsewhere] = await usersCheckouts(session.record, await session.repo(), branch);
  if (!elsewhere) return;
  throw new TilthError(`The branch ${branch} is checked out in ${elsewhere.repo.root}.`, {
    hint: 'Switch to another branch there, and then resume.',
  });
}
