// A task's files are saved as a chain of snapshots. The files at any step are a snapshot and the file tools' calls
// since, made again by the tools' own code.
import fs from 'node:fs';
import path from 'node:path';
import { type PrivateIndex, withIndex } from '../../git/private-index';
import { snapshotRef } from '../../git/refs';
import type { Repo } from '../../git/repo';
import { git, gitBytes, isRefusal, NO_LFS_DOWNLOADS, unlessRefusal } from '../../git/run';
import { MAX_FILE_MEGABYTES, type Snapshot } from '../../git/snapshot';
import type { Worktree } from '../../git/worktree';
import { isDiskFull } from '../../system/errors';
import { isInside } from '../../system/files';
import { listed } from '../../text/format';
import type { LiveSession } from '../live-session';
import { RecordedEdit, replayEdit } from '../record/file-edits';
import { lacksKey } from '../record/masking';
import type { TaskState, Work } from '../record/state';
import type { AttemptStep } from '../step';
import { noteEvent, renderMessage } from '../tool-calls';

/** A file tool's call is in the record and can be made again, so a snapshot after each would be wasted. */
const MAX_EDITS_BETWEEN_SNAPSHOTS = 100;

/** Keeps the record able to rebuild the worktree. Files that git cannot take stop nothing until they are submitted. */
export async function saveIfDue({ session, task, work, worktree, base }: AttemptStep): Promise<void> {
  if (!work.unsaved && work.editsSince.length < MAX_EDITS_BETWEEN_SNAPSHOTS) return;
  await saveWork(session, task, worktree, base).catch((error: unknown) => {
    if (isDiskFull(error)) throw error;
    if (isRefusal(error)) session.append(noteEvent(task, renderMessage('unsaved', { why: error.message })));
  });
}

/** Saves the task's files as a tree that git will keep, and tells the worker, once, of those that are left out. */
export async function saveWork(
  session: LiveSession,
  task: TaskState,
  worktree: Worktree,
  base: string,
): Promise<Snapshot> {
  const snapshot = await worktree.snapshot(base);
  const { tree, oversized } = snapshot;
  const unignored = [...snapshot.copies, ...snapshot.leftovers];
  await worktree.repo.extendChain(snapshotRef(session.id, task.id), tree);
  const view = { oversized: listed(oversized), unignored: listed(unignored), megabytes: MAX_FILE_MEGABYTES };
  session.append(
    { type: 'snapshot', payload: { task_id: task.id, tree } },
    oversized.length + unignored.length > 0 && noteEvent(task, renderMessage('left-out', view)),
  );
  return snapshot;
}

export interface RecordedFiles {
  /** Unlike a snapshot, this tree also has the ignored files that the calls wrote. */
  tree: string;
  /** Some call to each of these files could not be made again. */
  lost: string[];
}

interface Source {
  /** This is the task's `snapshotRef`. */
  chain: string;
  /** If there is no snapshot, the calls began on the files of this commit. */
  base: string;
  /** These paths of the user's checkout were copied into the worktree, so a call may have edited them. */
  copied?: string[];
}

type FileState = { mode: string; bytes: Buffer | null };

/** Reads the file as the tools saw it, which is after git's filters and its conversion of line endings. */
async function readBefore(index: PrivateIndex, file: string, copied: string[]): Promise<FileState> {
  const [mode, blob] = (await git(index, ['ls-files', '--stage', '--', `:(literal)${file}`])).split(' ');
  if (mode && blob)
    return { mode, bytes: await gitBytes(index, ['cat-file', '--filters', `--path=${file}`, blob]) };

  const original = path.join(index.dir, file);
  const isCopy =
    copied.some((name) => isInside(path.join(index.dir, name), original)) && fs.existsSync(original);
  const stats = isCopy && fs.statSync(original);
  if (!stats || !stats.isFile()) return { mode: '100644', bytes: null };
  return { mode: stats.mode & fs.constants.S_IXUSR ? '100755' : '100644', bytes: fs.readFileSync(original) };
}

/** Makes one file's edits again in the index. Returns false if any of them does not fit, or lacks its API key. */
async function replayOn(
  index: PrivateIndex,
  file: string,
  edits: RecordedEdit[],
  copied: string[],
): Promise<boolean> {
  const { mode, bytes } = await readBefore(index, file, copied);
  if (!mode.startsWith('100')) return false;
  let [input, isWhole] = [bytes, true];
  for (const edit of edits) {
    const after = lacksKey(edit) ? null : replayEdit(edit, input);
    input = after ?? input;
    isWhole &&= after !== null;
  }
  if (!input || input === bytes) return false;
  const blob = await git(index, ['hash-object', '-w', '--stdin', `--path=${file}`], { input });
  await git(index, ['update-index', '--add', '--cacheinfo', mode, blob, file]);
  return isWhole;
}

export function hasRecordedFiles({ snapshot, editsSince }: Work): boolean {
  return snapshot !== null || editsSince.length > 0;
}

/** Returns a task's files as the record tells them, for a rebuild, a refill after a power cut, or a clean-up. */
export async function recordedFiles(
  repo: Repo,
  { snapshot, editsSince }: Pick<Work, 'snapshot' | 'editsSince'>,
  { chain, base, copied = [] }: Source,
): Promise<RecordedFiles> {
  // An earlier release kept only the newest snapshot from `git gc`, and a crash could leave that one unrecorded.
  const isPruned = snapshot !== null && !(await repo.has(snapshot));
  const start = isPruned ? await repo.treeOf(chain) : (snapshot ?? (await repo.treeOf(base)));
  const edits = editsSince.map((call) => RecordedEdit.parse(call));
  if (edits.length === 0) return { tree: start, lost: [] };

  const config = [...(await repo.worktreeConfig()), ...NO_LFS_DOWNLOADS];
  return withIndex({ ...repo.place, gitDir: repo.commonDir, config }, start, async (index) => {
    const lost: string[] = [];
    for (const file of new Set(edits.map(({ writes }) => writes.file))) {
      const own = edits.filter(({ writes }) => writes.file === file);
      if (!(await replayOn(index, file, own, copied).catch(unlessRefusal))) lost.push(file);
    }
    return { tree: await git(index, ['write-tree']), lost };
  });
}
