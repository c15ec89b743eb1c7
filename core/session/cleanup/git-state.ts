// The user's work that only a worktree's own git dir holds, and that would be removed with it.
import { stagedTree } from '../../git/private-index';
import type { Repo } from '../../git/repo';
import { git, isRefusal, type Place } from '../../git/run';
import { isDiskFull } from '../../system/errors';
import { shortSha } from '../../text/format';
import type { Part } from './recovery';

/** Null where git says no, as it does to an unborn HEAD. */
async function answerOf(place: Place, args: string[]): Promise<string | null> {
  return git(place, args).catch((error: unknown) => {
    if (!isRefusal(error) || isDiskFull(error)) throw error;
    return null;
  });
}

/** Where HEAD stood before each switch, and last. What the user amended or reset away is not among them. */
export async function commitsLeftBehind(place: Place): Promise<string[]> {
  const newestFirst =
    (await answerOf(place, ['reflog', 'show', '--format=%H %gs', 'HEAD', '--']))?.split('\n') ?? [];
  const left = newestFirst.filter((_, at) => at === 0 || /^\w+ checkout: /.test(newestFirst[at - 1] ?? ''));
  return [...new Set(left.map((entry) => entry.split(' ')[0] ?? '').filter(Boolean))];
}

/** `saved` is what has been taken of the worktree `name` already: its files, and the commit that they are on. */
export async function partsInGitDir(
  repo: Repo,
  gitDir: string,
  name: string,
  saved: { head: string; tree: string } | undefined,
): Promise<Part[]> {
  const place = { ...repo.place, gitDir };
  const head = await answerOf(place, ['rev-parse', '--verify', 'HEAD^{commit}']);
  const parts = head && head !== saved?.head ? [{ name: `HEAD of ${name}`, commit: head }] : [];

  for (const commit of await commitsLeftBehind(place)) {
    const keepers = ['--branches', '--tags', '--remotes', ...(head ? [head] : [])];
    if (await repo.git(['rev-list', '--max-count=1', commit, '--not', ...keepers]))
      parts.push({ name: `${shortSha(commit)} left behind in ${name}`, commit });
  }

  const tree = await stagedTree(place);
  if (head && tree && tree !== saved?.tree && tree !== (await repo.treeOf(head))) {
    const message = `Staged files of ${name}`;
    const commit = await repo.commitTree({ tree, parents: [head], message, sign: false });
    parts.push({ name: `staged in ${name}`, commit });
  }
  return parts;
}
