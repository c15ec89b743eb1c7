// The checkouts that have a branch out, and whether it may move under them.
import fs from 'node:fs';
import path from 'node:path';
import { Repo } from '../../git/repo';
import { gitRecords, recordText } from '../../git/run';
import { readText } from '../../system/files';
import { headRef } from '../source';

export interface Checkout {
  repo: Repo;
  /** What git is in the middle of there, such as `a merge`. */
  busyWith: string | null;
}

/** These detach HEAD, and name the branch that they will go back to. */
const AWAY_FROM_BRANCH = {
  'rebase-merge/head-name': 'a rebase',
  'rebase-apply/head-name': 'a rebase',
  BISECT_START: 'a bisect',
};

const ON_BRANCH = { MERGE_HEAD: 'a merge', CHERRY_PICK_HEAD: 'a cherry-pick', REVERT_HEAD: 'a revert' };

async function checkoutAt(repo: Repo, branch: string): Promise<Checkout | null> {
  const inGitDir = (file: string): string => path.join(repo.gitDir, file);
  if ((await repo.currentBranch()) === branch) {
    const begun = Object.entries(ON_BRANCH).find(([file]) => fs.existsSync(inGitDir(file)));
    return { repo, busyWith: begun?.[1] ?? null };
  }
  const away = Object.entries(AWAY_FROM_BRANCH).find(([file]) =>
    [branch, headRef(branch)].includes(readText(inGitDir(file))?.trim() ?? ''),
  );
  return away ? { repo, busyWith: away[1] } : null;
}

/** The user's own, and so none under `sessionsDir`: there, a model may have written the `.git` file. */
export async function checkoutsOf(repo: Repo, branch: string, sessionsDir: string): Promise<Checkout[]> {
  const lines = (await gitRecords(repo.place, ['worktree', 'list', '--porcelain', '-z'])).map(recordText);
  const listed = lines.flatMap((line, at) => {
    const mayHaveIt = [`branch ${headRef(branch)}`, 'detached'].includes(lines[at + 2] ?? '');
    return line.startsWith('worktree ') && mayHaveIt ? [line.slice('worktree '.length)] : [];
  });
  const ours = fs.realpathSync(sessionsDir) + path.sep;
  // Git lists a submodule, or a repo with a separate git dir, by its git dir alone.
  const dirs = [repo.root, ...listed.filter((dir) => !dir.startsWith(ours))];
  const found = new Map<string, Checkout>();
  for (const dir of dirs) {
    const there = await Repo.find(dir, repo.env);
    const checkout = there?.commonDir === repo.commonDir && (await checkoutAt(there, branch));
    if (checkout) found.set(there.root, checkout);
  }
  return [...found.values()];
}
