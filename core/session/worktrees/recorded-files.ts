// A task's files as the record tells them: a snapshot, and the file tools' calls since, made again by their own code.
import fs from 'node:fs';
import path from 'node:path';
import { type PrivateIndex, withIndex } from '../../git/private-index';
import type { Repo } from '../../git/repo';
import { git, gitBytes, NO_LFS_DOWNLOADS, unlessRefusal } from '../../git/run';
import { isInside } from '../../system/files';
import { RecordedEdit, replayEdit } from '../record/file-edits';
import { lacksKey } from '../record/masking';
import type { Work } from '../record/state';

export interface RecordedFiles {
  /** Unlike a snapshot, this tree also has the ignored files that the calls wrote. */
  tree: string;
  /** The files to which some call could not be made again. */
  lost: string[];
}

interface Source {
  /** The task's `snapshotRef`. */
  chain: string;
  /** The commit whose files the calls began on, if there is no snapshot. */
  base: string;
  /** These paths of the user's checkout were copied into the worktree, so a call may have edited them. */
  copied?: string[];
}

interface FileState {
  mode: string;
  bytes: Buffer | null;
}

/** Reads the file as the tools saw it, which is after git's filters and its conversion of line endings. */
async function readFile(index: PrivateIndex, file: string, copied: string[]): Promise<FileState> {
  const listed = await git(index, ['ls-files', '--stage', '--', `:(literal)${file}`]);
  const [mode, blob] = listed.split(' ');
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
  const { mode, bytes } = await readFile(index, file, copied);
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

/** Rebuilding a worktree, refilling it after a power cut and cleaning it up all take a task's files from here. */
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
