// The branch that a session lands on.
import path from 'node:path';
import type { Repo } from '../../git/repo';
import { TilthError } from '../../system/errors';
import { shortSha } from '../../text/format';
import type { Approval } from '../record/events';
import type { SessionRecord } from '../record/session-record';
import type { SessionState } from '../record/state';
import { headRef } from '../source';
import { type Checkout, checkoutsOf } from './checkouts';
import { assertCanFollow } from './follow-branch';

/** `byHand` says what to do for a session that has no target. */
export async function findTarget(
  { id, target }: SessionState,
  repo: Repo,
  byHand: string,
): Promise<{ target: string; tip: string }> {
  if (!target) {
    throw new TilthError(`Session ${id} was started from a detached HEAD, so it has no target branch.`, {
      hint: byHand,
    });
  }
  const tip = await repo.resolve(headRef(target));
  if (tip) return { target, tip };
  throw new TilthError(`The target of session ${id}, the branch ${target}, is gone.`, {
    hint: `Make it again with \`git branch ${target} <commit>\`. ${byHand}`,
  });
}

export function usersCheckouts({ paths }: SessionRecord, repo: Repo, branch: string): Promise<Checkout[]> {
  return checkoutsOf(repo, branch, path.dirname(paths.dir));
}

export async function isOnTarget(repo: Repo, { commit, target }: Approval): Promise<boolean> {
  const tip = await repo.resolve(headRef(target));
  return !!tip && repo.isAncestor(commit, tip);
}

/** Refuses unless the target is where it was proven, and every checkout of it can follow. Gives those. */
export async function assertCanLand(
  record: SessionRecord,
  repo: Repo,
  approval: Approval,
): Promise<Checkout[]> {
  const { commit, target, target_tip } = approval;
  if ((await repo.resolve(headRef(target))) !== target_tip) {
    throw new TilthError(`${target} has moved on from ${shortSha(target_tip)}, where the Proof has it.`, {
      hint: `Run \`tilth update ${record.id}\` and \`tilth done ${record.id}\` first.`,
    });
  }
  const checkouts = await usersCheckouts(record, repo, target);
  for (const checkout of checkouts) await assertCanFollow(checkout, target_tip, commit);
  return checkouts;
}
