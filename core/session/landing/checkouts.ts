// Finds the user's checkouts of a branch, and brings them along when the branch moves.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ABSENT,
  type Entry,
  GITLINK,
  listWorktrees,
  pathsOf,
  type TreeChange,
  treeChanges,
} from '../../git/listings';
import { withScratchIndex } from '../../git/private-index';
import { headRef } from '../../git/refs';
import { Repo } from '../../git/repo';
import { type Area, fileAt, git, gitLines, nulEnded } from '../../git/run';
import { codeOf, TilthError } from '../../system/errors';
import { readText } from '../../system/files';
import { listed } from '../../text/format';
import type { SessionRecord } from '../record/session-record';

export interface Checkout {
  repo: Repo;
  /** Git is in the middle of this there, such as `a merge`. */
  busyWith: string | null;
}

/** These operations detach HEAD, and their files name the branch that they will go back to. */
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

/** Returns the user's checkouts of the branch. None is under `sessionsDir`, where a model may have written `.git`. */
export async function checkoutsOf(repo: Repo, branch: string, sessionsDir: string): Promise<Checkout[]> {
  const ours = fs.realpathSync(sessionsDir) + path.sep;
  const dirs = (await listWorktrees(repo.place))
    .filter((each) => each.branch === branch || each.isDetached)
    .map(({ dir }) => dir)
    .filter((dir) => dir === repo.root || !dir.startsWith(ours));
  if (dirs.length === 0) return [];
  const found = new Map<string, Checkout>();
  // Git lists a submodule, or a repo with a separate git dir, by its git dir alone, so the root is tried too.
  for (const dir of new Set([repo.root, ...dirs])) {
    const there = dir === repo.root ? repo : await Repo.find(dir, repo.env);
    const checkout = there?.commonDir === repo.commonDir && (await checkoutAt(there, branch));
    if (checkout) found.set(there.root, checkout);
  }
  return [...found.values()];
}

/** Moving the branch under a checkout of the user's would leave its files as a change that undoes the move. */
export async function assertBranchIsFree(
  record: SessionRecord,
  repo: Repo,
  hint = 'Switch to another branch there, and then resume.',
): Promise<void> {
  const { branch } = record.state;
  const [elsewhere] = await usersCheckouts(record, repo, branch);
  if (elsewhere)
    throw new TilthError(`The branch ${branch} is checked out in ${elsewhere.repo.root}.`, { hint });
}

export function usersCheckouts({ paths }: SessionRecord, repo: Repo, branch: string): Promise<Checkout[]> {
  return checkoutsOf(repo, branch, path.dirname(paths.dir));
}

interface Move {
  changes: TreeChange[];
  /** At these paths the index or the disk holds something that the first commit does not. */
  blocked: TreeChange[];
  /** At these paths the index differs from the first commit. */
  staged: Set<string>;
}

type Side = 'before' | 'after';
type Inodes = Set<bigint | undefined>;

const isFile = ({ mode }: Entry): boolean => mode !== ABSENT && mode !== GITLINK;

function statOf(place: Area, rawPath: string): fs.BigIntStats | undefined {
  try {
    return fs.lstatSync(fileAt(place, rawPath), { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

async function putInIndex(place: Area, changes: TreeChange[], side: Side): Promise<void> {
  const entries = changes.map((change) => `${change[side].mode} ${change[side].id}\t${change.path}`);
  await git(place, ['update-index', '-z', '--index-info'], { input: nulEnded(entries) });
}

/** Has git compare by content the files whose times it does not know. */
async function refreshIndex(place: Area): Promise<void> {
  await git(place, ['update-index', '--ignore-submodules', '--refresh'], { allow: 1 });
}

/** Returns the changes whose path holds on disk just what that side has: its file, or no file. */
function matching(place: Area, changes: TreeChange[], side: Side): Promise<TreeChange[]> {
  return withScratchIndex(place, [], async (scratch) => {
    const files = changes.filter((change) => isFile(change[side]));
    await putInIndex(scratch, files, side);
    await refreshIndex(scratch);
    const unlike = new Set(await gitLines(scratch, ['diff-files', '-z', '--name-only']));
    return changes.filter((change) =>
      isFile(change[side]) ? !unlike.has(change.path) : (statOf(place, change.path)?.isDirectory() ?? true),
    );
  });
}

/** Whether `rawPath` is, or holds, a file that is not one of `spare`. */
function holdsOthers(place: Area, rawPath: string, spare: Inodes): boolean {
  const stat = statOf(place, rawPath);
  if (!stat?.isDirectory()) return !!stat && !spare.has(stat.ino);
  return fs
    .readdirSync(fileAt(place, rawPath), 'latin1')
    .some((name) => holdsOthers(place, `${rawPath}/${name}`, spare));
}

function isBlocked(place: Area, { path: rawPath, before, after }: TreeChange, spare: Inodes): boolean {
  const names = rawPath.split('/');
  for (let depth = 1; depth < names.length; depth++) {
    const above = statOf(place, names.slice(0, depth).join('/'));
    if (!above?.isDirectory()) return !!above && !spare.has(above.ino);
  }
  // A submodule's folder stays where it is, unless a file is to take its place.
  if (!isFile(before) && !isFile(after) && statOf(place, rawPath)?.isDirectory()) return false;
  return holdsOthers(place, rawPath, spare);
}

/**
 * Finds what a move between two commits would overwrite, since git's own test passes over ignored files. This writes
 * nothing of the user's, not even the index.
 */
async function planMove(place: Area, from: string, to: string): Promise<Move> {
  const changes = await treeChanges(place, from, to);
  const cached = ['diff-index', '--cached', '-z', '--name-only', '--no-renames', from, '--'];
  const staged = new Set(await gitLines(place, cached));
  const unedited = (await matching(place, changes, 'before')).filter(({ before }) => isFile(before));
  // Files are compared by inode, since some file systems find a file under a name in another case.
  const spare = new Set(unedited.map((change) => statOf(place, change.path)?.ino));
  const blocked = changes.filter((change) => staged.has(change.path) || isBlocked(place, change, spare));
  return { changes, blocked, staged };
}

const INDEX_WAIT_MS = 3000;

/** The lock may be an editor's, or that of a git which outlived our worker. It is never ours to remove. */
async function awaitIndex({ root, gitDir }: Repo): Promise<void> {
  const lock = path.join(gitDir, 'index.lock');
  const patience = AbortSignal.timeout(INDEX_WAIT_MS);
  while (fs.existsSync(lock)) {
    if (patience.aborted)
      throw new TilthError(`Another git is at work in ${root}.`, { hint: `If none is, remove ${lock}.` });
    await sleep(50);
  }
}

async function assertIdle({ repo, busyWith }: Checkout): Promise<void> {
  const conflicts = await repo.git(['ls-files', '--unmerged']);
  if (busyWith || conflicts) {
    throw new TilthError(`${repo.root} is in the middle of ${busyWith ?? 'resolving conflicts'}.`, {
      hint: 'Finish or abort that first.',
    });
  }
  await awaitIndex(repo);
}

/** Refuses unless the whole checkout can go from one commit to the other with nothing of the user's lost. */
export async function assertCanFollow(checkout: Checkout, from: string, to: string): Promise<void> {
  await assertIdle(checkout);
  const { blocked } = await planMove(checkout.repo.place, from, to);
  if (blocked.length === 0) return;
  throw new TilthError(`Uncommitted files in ${checkout.repo.root} are in the way.`, {
    details: [listed(pathsOf(blocked), 20)],
    hint: 'Move them away or stash them first.',
  });
}

/**
 * Takes the index and the files from `from` to the branch's tip, and says what that leaves for the user.
 * It goes path by path, so it finishes a try that was cut, and passes round what the user has written since.
 */
export async function followBranch(checkout: Checkout, from: string, tip: string): Promise<string[]> {
  const { place, root } = checkout.repo;
  await assertIdle(checkout);
  const { changes, blocked, staged } = await planMove(place, from, tip);
  // Git leaves a path alone if it has the same there on both sides of the move.
  const start = await withScratchIndex(place, [], async (scratch) => {
    await git(scratch, ['read-tree', from]);
    await putInIndex(scratch, blocked, 'after');
    return git(scratch, ['write-tree']);
  });
  const unstaged = blocked.filter((change) => !staged.has(change.path));
  if (unstaged.length > 0) await putInIndex(place, unstaged, 'after');
  await refreshIndex(place);
  await git(place, ['read-tree', '-m', '-u', start, tip]);

  const arrived = new Set(await matching(place, blocked, 'after'));
  const kept = pathsOf(blocked.filter((change) => !arrived.has(change) && change.after.mode !== GITLINK));
  const submodules = pathsOf(changes.filter(({ after }) => after.mode === GITLINK));
  return [
    kept.length > 0 &&
      `In ${root}, your own ${listed(kept)} stayed in place of what landed. \`git diff HEAD\` shows how they differ.`,
    submodules.length > 0 && `In ${root}, run \`git submodule update --init\` for ${listed(submodules)}.`,
  ].filter((line) => line !== false);
}
