// Whether a session's commits would survive the loss of its branch.
import type { Repo } from '../../git/repo';
import { isRefusal } from '../../git/run';
import type { SessionState } from '../record/state';

const MOST_COMMITS_TRIED = 500;

/** Merging the work into such a commit changes nothing, which is how a squash or a rebase shows. */
async function absorbs(repo: Repo, commit: string, tip: string): Promise<boolean> {
  try {
    const { tree, conflicts } = await repo.merge(commit, tip);
    return conflicts.length === 0 && tree === (await repo.treeOf(commit));
  } catch (error) {
    // The two have no history in common.
    if (isRefusal(error)) return false;
    throw error;
  }
}

/** In another branch, or on a remote as it was last fetched from or pushed to. */
export async function isKeptElsewhere(repo: Repo, state: SessionState, tip: string): Promise<boolean> {
  const others = [`--exclude=${state.branch}`, '--branches', '--remotes'];
  const own = await repo.git(['rev-list', tip, '--not', ...others]);
  if (!own) return true;

  const fork = await repo.resolve(`${own.split('\n').at(-1)}^`);
  const changed = fork ? await repo.changedPaths(fork, tip) : null;
  if (changed?.length === 0) return true;
  // Each commit that touched the same files is tried, since later ones may have changed them again.
  const paths = (changed ?? []).filter((file) => !file.includes('\n')).map((file) => `:(literal)${file}\n`);
  const flags = [`--max-count=${MOST_COMMITS_TRIED}`, '--reverse', `^${tip}`, ...others, '--stdin'];
  const candidates = await repo.git(['rev-list', ...flags], { input: `--\n${paths.join('')}` });
  for (const commit of candidates.split('\n').filter(Boolean))
    if (await absorbs(repo, commit, tip)) return true;
  return false;
}
