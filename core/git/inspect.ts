// Questions about working files, submodules included. Nothing here writes.
import fs from 'node:fs';
import { fromByteString } from '../text/bytes';
import { namesIn } from './admin-dir';
import { readLeftOut, whyLeftOut } from './left-out';
import { GITLINK, pathsOf, readStatus } from './listings';
import { cacheFile, stagedTree } from './private-index';
import type { Repo } from './repo';
import { type Area, git, gitLines, unlessRefusal } from './run';
import { isNoLongerAFile, isUntrackedRepo } from './snapshot';
import { isCloned, knownSubmodules, type Submodule } from './submodules';

export async function editsSince(area: Area, head: string): Promise<string[]> {
  // The real index may be stale, or have been told to overlook files.
  const cache = cacheFile(area, head);
  const entries = await readStatus(fs.existsSync(cache) ? { ...area, index: cache } : area);
  const leftOut = readLeftOut(area);
  const edits = pathsOf(entries.filter((entry) => !whyLeftOut(leftOut, area, entry)));
  return [...new Set([...edits, ...(await editedSubmodules(area, head))])].sort();
}

/** The new and changed files within submodules. */
export async function editsInSubmodules(area: Area, base: string): Promise<string[]> {
  const files: string[] = [];
  for (const submodule of await knownSubmodules(area, base)) {
    const { path, commit, area: inner } = submodule;
    const edits = isCloned(submodule) ? await editsSince(inner, commit) : namesIn(inner.dir);
    files.push(
      ...edits.filter((file) => fs.existsSync(`${inner.dir}/${file}`)).map((file) => `${path}/${file}`),
    );
  }
  return files;
}

export async function editedSubmodules(area: Area, base: string): Promise<string[]> {
  const edited: string[] = [];
  for (const submodule of await knownSubmodules(area, base)) {
    if (await isEdited(submodule)) edited.push(submodule.path);
  }
  return edited;
}

async function isEdited(submodule: Submodule): Promise<boolean> {
  const { area, commit } = submodule;
  if (!isCloned(submodule)) return namesIn(area.dir).length > 0;
  const head = await git(area, ['rev-parse', '--verify', 'HEAD']);
  return head !== commit || (await editsSince(area, commit)).length > 0;
}

export async function listFiles(area: Area): Promise<string[]> {
  const [indexed, changes, submodules] = await Promise.all([
    gitLines(area, ['ls-files', '-z', '--format=%(objectmode) %(path)']),
    readStatus(area),
    knownSubmodules(area, 'HEAD'),
  ]);
  const tracked = indexed.filter((line) => !line.startsWith(GITLINK));
  const files = new Set(tracked.map((line) => line.slice(line.indexOf(' ') + 1)));
  for (const change of changes) {
    if (isUntrackedRepo(change) || isNoLongerAFile(change)) files.delete(change.path);
    else files.add(change.path);
  }
  const inner = submodules.filter(isCloned).map(async ({ path, area }) => {
    return (await listFiles(area)).map((file) => `${path}/${file}`);
  });
  return [...[...files].map(fromByteString), ...(await Promise.all(inner)).flat()].sort();
}

/** The work that only a worktree's git dir holds. That dir outlasts the worktree's folder, and goes with a removal. */
export interface GitState {
  head: string | null;
  /** The staged files, as a tree. This is null if they are those of HEAD, or cannot be read. */
  staged: string | null;
}

export async function readGitState(repo: Repo, gitDir: string): Promise<GitState> {
  const head = (await repo.head(gitDir))?.commit ?? null;
  const staged = head && (await stagedTree({ ...repo.place, gitDir }));
  return { head, staged: staged && staged !== (await repo.treeOf(head)) ? staged : null };
}

/**
 * Returns the commits that a worktree's HEAD was switched away from, and that neither a ref nor `head` leads to. What
 * the user amended or reset away is not among them.
 */
export async function commitsLeftBehind(repo: Repo, gitDir: string, head: string | null): Promise<string[]> {
  const args = ['reflog', 'show', '--format=%H %gs', 'HEAD', '--'];
  const newestFirst = (await git({ ...repo.place, gitDir }, args).catch(unlessRefusal))?.split('\n') ?? [];
  const left = newestFirst.filter((_, at) => at === 0 || /^\w+ checkout: /.test(newestFirst[at - 1] ?? ''));
  const keepers = ['--branches', '--tags', '--remotes', ...(head ? [head] : [])];
  const commits: string[] = [];
  for (const commit of new Set(left.map((entry) => entry.split(' ')[0])))
    if (commit && (await repo.git(['rev-list', '--max-count=1', commit, '--not', ...keepers])))
      commits.push(commit);
  return commits;
}
