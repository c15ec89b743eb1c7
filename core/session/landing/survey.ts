// What a move between two commits would overwrite in the user's checkout. Git's own test passes over ignored files.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { git, gitRecords, type Place, recordBytes } from '../../git/run';
import { ABSENT, type Entry, GITLINK, type TreeChange, treeChanges } from '../../git/trees';
import { codeOf } from '../../system/errors';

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
