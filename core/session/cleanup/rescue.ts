// Files that cannot be saved in git are moved out of a clean-up's way, never deleted. A repo inside a worktree is moved
// whole, since no commit of the outer repo holds its history.
import fs from 'node:fs';
import path from 'node:path';
import { canonical, isRealDir, namesIn, registeredAdminDirs, removeFolder } from '../../git/admin-dir';
import { treeEntries } from '../../git/listings';
import type { Repo } from '../../git/repo';
import { git, isRefusal } from '../../git/run';
import { codeOf } from '../../system/errors';
import { isInside, makePrivateDir } from '../../system/files';
import type { Home } from '../../system/home';
import { fromByteString } from '../../text/bytes';
import type { SessionPaths } from '../record/paths';

const rescuedDir = (home: Home): string => path.join(home.dir, 'rescued');

/** Returns one folder for each session. */
export function rescuedFolders(home: Home): string[] {
  return namesIn(rescuedDir(home)).map((id) => path.join(rescuedDir(home), id));
}

/** Moves files and folders out of the session's folder, and returns their new places. */
export async function rescue(home: Home, paths: SessionPaths, files: string[]): Promise<string[]> {
  const places: string[] = [];
  // Sorting puts a folder first, so that it takes those inside it along.
  for (const file of files.toSorted()) {
    if (!fs.existsSync(file)) continue;
    const place = path.join(rescuedDir(home), path.relative(path.dirname(paths.dir), file));
    const to = fs.existsSync(place) ? `${place}.${Date.now()}` : place;
    makePrivateDir(path.dirname(to));
    await fs.promises.rename(file, to).catch((error: unknown) => {
      if (codeOf(error) !== 'EXDEV') throw error;
      return fs.promises.cp(file, to, { recursive: true, verbatimSymlinks: true });
    });
    places.push(to);
  }
  return places;
}

/** A clone is a submodule's git dir, which lies in that of the worktree, and the folder of its files. */
interface Clone {
  gitDir: string;
  dir: string;
}

/** This matches the reflog's entries that make no commit. */
const ONLY_MOVES = /^\w+( (clone|fetch|checkout|branch|reset)\b.*| ?)$/;

const ownsRepo = (dir: string): boolean => isRealDir(path.join(canonical(dir), '.git'));

/**
 * Returns the folders of `tree` in which the user has run `git init` or `git clone`. A snapshot reports only
 * untracked ones.
 */
export async function trackedRepos(repo: Repo, worktree: string, tree: string): Promise<string[]> {
  const folders = (await treeEntries(repo.place, tree, '-d')).map((entry) => fromByteString(entry.path));
  return folders.filter((folder) => ownsRepo(path.join(worktree, folder)));
}

/** `modules` mirrors the folders under `dir`, down to each clone. */
function clonesUnder(modules: string, dir: string): Clone[] {
  return namesIn(modules).flatMap((name) => {
    const clone = { gitDir: path.join(modules, name), dir: path.join(dir, name) };
    if (!fs.statSync(clone.gitDir).isDirectory()) return [];
    if (!fs.existsSync(path.join(clone.gitDir, 'HEAD'))) return clonesUnder(clone.gitDir, clone.dir);
    return [clone, ...clonesUnder(path.join(clone.gitDir, 'modules'), clone.dir)];
  });
}

/** Whether a commit or a stash was made in it that was never pushed. One that git cannot read may have some. */
async function hasOwnCommits(repo: Repo, { gitDir }: Clone): Promise<boolean> {
  const place = { ...repo.place, gitDir };
  try {
    const reflog = await git(place, ['log', '--walk-reflogs', '--all', '--format=%H %gs']);
    const made = reflog.split('\n').filter((entry) => entry && !ONLY_MOVES.test(entry));
    const input = made.map((entry) => `${entry.split(' ')[0]}\n`).join('');
    const unpushed = ['rev-list', '--max-count=1', '--stdin', '--not', '--remotes'];
    return !!input && !!(await git(place, unpushed, { input }));
  } catch (error) {
    if (isRefusal(error)) return true;
    throw error;
  }
}

/** Gives the folder a `.git` of its own, in one step, so that it is still a repo wherever it is moved. */
async function embed(repo: Repo, paths: SessionPaths, { gitDir, dir }: Clone): Promise<void> {
  if (ownsRepo(dir)) return;
  const staged = paths.file('submodule.staged');
  await removeFolder(staged);
  const filter = (from: string): boolean => from !== path.join(gitDir, 'modules');
  await fs.promises.cp(gitDir, staged, { recursive: true, filter });
  const unset = ['config', '--file', path.join(staged, 'config'), '--unset', 'core.worktree'];
  await git(repo.place, unset, { allow: 5 });
  fs.mkdirSync(dir, { recursive: true });
  await removeFolder(path.join(dir, '.git'));
  fs.renameSync(staged, path.join(dir, '.git'));
}

/**
 * Makes a repo that stands alone of each submodule that has commits of its own or lies in a folder that is
 * `leaving`. Returns their folders.
 */
export async function detachSubmodules(
  repo: Repo,
  paths: SessionPaths,
  worktree: string,
  leaving: string[],
): Promise<string[]> {
  const home = canonical(worktree);
  const clones = registeredAdminDirs(repo.commonDir, home).flatMap((adminDir) =>
    clonesUnder(path.join(adminDir, 'modules'), worktree),
  );
  const detached: string[] = [];
  for (const clone of clones) {
    const isLeaving = [...leaving, ...detached].some((folder) => isInside(folder, clone.dir));
    if (!isLeaving && !(await hasOwnCommits(repo, clone))) continue;
    const at = path.relative(worktree, clone.dir);
    // The folder may be gone, or be a link to somewhere else.
    const dir = isRealDir(path.join(home, at))
      ? clone.dir
      : paths.file('submodules', path.basename(worktree), at);
    await embed(repo, paths, { ...clone, dir });
    detached.push(dir);
  }
  return detached;
}
