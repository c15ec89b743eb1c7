// The checkouts that have a branch out, and whether it may move under them.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ABSENT, type Entry, GITLINK, pathsOf, type TreeChange, treeChanges } from '../../git/listings';
import { headRef } from '../../git/refs';
import { Repo } from '../../git/repo';
import { git, gitRecords, type Place, recordBytes, recordText } from '../../git/run';
import { codeOf, TilthError } from '../../system/errors';
import { readText } from '../../system/files';
import { listed } from '../../text/format';
import type { LiveSession } from '../live-session';
import type { SessionRecord } from '../record/session-record';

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

/** Moving the branch under a checkout of the user's would leave its files as a change that undoes the move. */
export async function assertBranchIsFree(session: LiveSession): Promise<void> {
  const { branch } = session.state;
  const [elsewhere] = await usersCheckouts(session.record, await session.repo(), branch);
  if (!elsewhere) return;
  throw new TilthError(`The branch ${branch} is checked out in ${elsewhere.repo.root}.`, {
    hint: 'Switch to another branch there, and then resume.',
  });
}

export function usersCheckouts({ paths }: SessionRecord, repo: Repo, branch: string): Promise<Checkout[]> {
  return checkoutsOf(repo, branch, path.dirname(paths.dir));
}

// What a move between two commits would overwrite in the user's checkout. Git's own test passes over ignored files.

export interface Survey {
  changes: TreeChange[];
  /** Those where the index or the disk holds something that the first commit does not. */
  blocked: TreeChange[];
  /** The paths that the index has otherwise than the first commit. */
  staged: Set<string>;
}

type Side = 'before' | 'after';

const isFile = ({ mode }: Entry): boolean => mode !== ABSENT && mode !== GITLINK;

const onDisk = ({ dir }: Place, record: string): Buffer =>
  Buffer.concat([Buffer.from(dir), recordBytes(`/${record}`)]);

function statOf(place: Place, record: string): fs.BigIntStats | undefined {
  try {
    return fs.lstatSync(onDisk(place, record), { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Runs `work` with an empty index in place of the user's. */
export async function withScratchIndex<T>(place: Place, work: (scratch: Place) => Promise<T>): Promise<T> {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'tilth-index-'));
  const scratch = { ...place, index: path.join(dir, 'index'), config: ['core.splitIndex=false'] };
  return work(scratch).finally(() => fs.rmSync(dir, { recursive: true, force: true }));
}

export async function putInIndex(place: Place, changes: TreeChange[], side: Side): Promise<void> {
  const entries = changes.map((change) => `${change[side].mode} ${change[side].id}\t${change.path}\0`);
  await git(place, ['update-index', '-z', '--index-info'], { input: recordBytes(entries.join('')) });
}

/** Has git compare by content the files whose times it does not know. */
export async function refreshIndex(place: Place): Promise<void> {
  await git(place, ['update-index', '--ignore-submodules', '--refresh'], { allow: 1 });
}

/** The changes whose path holds on disk just what that side has: its file, or no file. */
export function matching(place: Place, changes: TreeChange[], side: Side): Promise<TreeChange[]> {
  return withScratchIndex(place, async (scratch) => {
    const files = changes.filter((change) => isFile(change[side]));
    await putInIndex(scratch, files, side);
    await refreshIndex(scratch);
    const unlike = new Set(await gitRecords(scratch, ['diff-files', '-z', '--name-only']));
    return changes.filter((change) =>
      isFile(change[side]) ? !unlike.has(change.path) : (statOf(place, change.path)?.isDirectory() ?? true),
    );
  });
}

/** Whether `record` is, or holds, a file that is not one of `spare`. */
function holdsOthers(place: Place, record: string, spare: Set<bigint | undefined>): boolean {
  const stat = statOf(place, record);
  if (!stat?.isDirectory()) return !!stat && !spare.has(stat.ino);
  return fs
    .readdirSync(onDisk(place, record), 'latin1')
    .some((name) => holdsOthers(place, `${record}/${name}`, spare));
}

function isBlocked(
  place: Place,
  { path: record, before, after }: TreeChange,
  spare: Set<bigint | undefined>,
): boolean {
  const names = record.split('/');
  for (let depth = 1; depth < names.length; depth++) {
    const above = statOf(place, names.slice(0, depth).join('/'));
    if (!above?.isDirectory()) return !!above && !spare.has(above.ino);
  }
  // A submodule's folder stays where it is, unless a file is to take its place.
  if (!isFile(before) && !isFile(after) && statOf(place, record)?.isDirectory()) return false;
  return holdsOthers(place, record, spare);
}

/** Writes nothing of the user's, not even the index. */
export async function survey(place: Place, from: string, to: string): Promise<Survey> {
  const changes = await treeChanges(place, from, to);
  const cached = ['diff-index', '--cached', '-z', '--name-only', '--no-renames', from, '--'];
  const staged = new Set(await gitRecords(place, cached));
  const unedited = (await matching(place, changes, 'before')).filter(({ before }) => isFile(before));
  // By inode, since some file systems find a file under a name in another case.
  const spare = new Set(unedited.map((change) => statOf(place, change.path)?.ino));
  const blocked = changes.filter((change) => staged.has(change.path) || isBlocked(place, change, spare));
  return { changes, blocked, staged };
}

// Bringing the user's checkout along when its branch moves.

const INDEX_WAIT_MS = 3000;

/** The lock may be an editor's, or that of a git which outlived our worker. It is never ours to remove. */
async function awaitIndex({ root, gitDir }: Repo): Promise<void> {
  const lock = path.join(gitDir, 'index.lock');
  const patience = AbortSignal.timeout(INDEX_WAIT_MS);
  while (fs.existsSync(lock)) {
    if (patience.aborted) {
      throw new TilthError(`Another git is at work in ${root}.`, {
        hint: `If none is, remove ${lock}.`,
      });
    }
    await sleep(50);
  }
}

async function assertAtRest({ repo, busyWith }: Checkout): Promise<void> {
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
  await assertAtRest(checkout);
  const { blocked } = await survey(checkout.repo.place, from, to);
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
  await assertAtRest(checkout);
  const { changes, blocked, staged } = await survey(place, from, tip);
  // Git leaves a path alone if it has the same there on both sides of the move.
  const start = await withScratchIndex(place, async (scratch) => {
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
