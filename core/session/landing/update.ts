// `update` merges the target's new commits into a session's branch. The merge is made from trees, so no hook runs.
import { headRef, updateRef } from '../../git/refs';
import type { Repo } from '../../git/repo';
import { Worktree } from '../../git/worktree';
import { TilthError } from '../../system/errors';
import type { SessionRecord } from '../record/session-record';
import { assertBranchIsFree } from './checkouts';

export interface Merge {
  /** The branch lacks this many commits of the target. */
  commits: number;
  /** Both sides have changed these files since they parted. */
  overlap: string[];
  conflicts: string[];
  /** A fast-forward has no tree. */
  tree: string | null;
}

/** Works out the merge, and changes nothing. */
export async function tryMerge(repo: Repo, tip: string, targetTip: string): Promise<Merge> {
  const commits = Number(await repo.git(['rev-list', '--count', `${tip}..${targetTip}`]));
  if (commits === 0 || (await repo.isAncestor(tip, targetTip)))
    return { commits, overlap: [], conflicts: [], tree: null };
  const fork = await repo.git(['merge-base', tip, targetTip]).catch(() => {
    throw new TilthError("The session's branch and its target have no commit in common.");
  });
  const [ours, theirs, merged] = await Promise.all([
    repo.changedPaths(fork, tip),
    repo.changedPaths(fork, targetTip).then((files) => new Set(files)),
    repo.merge(tip, targetTip),
  ]);
  return { commits, overlap: ours.filter((file) => theirs.has(file)), ...merged };
}

/** Puts the move in the record. From then until `finishUpdate` is through, nothing else touches the session. */
export async function prepareUpdate(
  record: SessionRecord,
  repo: Repo,
  { tree }: Merge,
  [tip, targetTip]: [string, string],
): Promise<void> {
  const { branch, target, base } = record.state;
  await assertBranchIsFree(record, repo, 'Switch to another branch there first.');
  const message = `Merge branch '${target}' into ${branch}`;
  const to = tree ? await repo.commitTree({ tree, parents: [tip, targetTip], message }) : targetTip;
  // What lies between the base and the tip is to remain the session's own work.
  const baseMoves = !!base && (await repo.isAncestor(base, targetTip));
  // After a kill, only this ref keeps the merge from `git gc`.
  await repo.setRef(updateRef(record.id), to);
  record.append({ type: 'update_prepared', payload: { from: tip, to, base: baseMoves ? targetTip : base } });
}

/** Carries out the move that the record holds, if it holds one, from wherever an earlier try was cut. */
export async function finishUpdate(record: SessionRecord, repo: Repo): Promise<void> {
  const { updating, branch } = record.state;
  if (!updating) return;
  const { from, to } = updating;
  const tip = await repo.resolve(headRef(branch));
  const exists = await repo.has(to);
  if (exists && tip === from) {
    await Worktree.open(repo, record.paths.worktree())?.advance(from, to);
    await repo.setRef(headRef(branch), to, from);
  }
  const moved = exists && (tip === from || (!!tip && (await repo.isAncestor(to, tip))));
  await repo.deleteRefs(updateRef(record.id));
  record.append({ type: 'update_ended', payload: { moved } });
}
