// Making a change again on another commit, as `git cherry-pick` would, with no worktree.
import type { LoggedCommit, Repo } from './repo';

export interface Replayed {
  /** With conflicts, it holds their markers. */
  tree: string;
  conflicts: string[];
}

/** Applies the change from the commit `base` to `tree`, and nothing else, on `onto`. */
export async function replay(repo: Repo, base: string, tree: string, onto: string): Promise<Replayed> {
  const onBase = (files: string): Promise<string> =>
    repo.commitTree({ tree: files, parents: [base], message: 'Replay', sign: false });
  // If `onto` has dropped `base`, a merge would start from an older commit and bring back what was dropped.
  const ours = (await repo.isAncestor(base, onto)) ? onto : await onBase(await repo.treeOf(onto));
  return repo.merge(ours, await onBase(tree));
}

/** The same commit, with its author and message, on `onto`. Null if it conflicts there. */
export async function cherryPick(
  repo: Repo,
  { commit, parents }: LoggedCommit,
  onto: string,
): Promise<string | null> {
  const [parent = commit, ...merged] = parents;
  const { tree, conflicts } = await replay(repo, parent, await repo.treeOf(commit), onto);
  if (conflicts.length > 0) return null;
  const format = '--format=%an%x00%ae%x00%aI%x00%B';
  const shown = await repo.git(['rev-list', '--max-count=1', '--no-commit-header', format, commit, '--']);
  const [name = '', email = '', date = '', message = ''] = shown.split('\0');
  return repo.commitTree({ tree, parents: [onto, ...merged], message, author: { name, email, date } });
}
