// Git only ever writes to a throwaway copy of an index, so there is no lock to share or to go stale.
// One copy is kept between calls as a stat cache. It lists exactly the files of the commit in its name.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../system/errors';
import { namesIn } from './admin-dir';
import { type Area, git, isRefusal } from './run';

export type PrivateIndex = Area & { index: string };

function folder({ gitDir }: Area): string {
  return path.join(gitDir, 'tilth');
}

export function cacheFile(area: Area, commit: string): string {
  return path.join(folder(area), `${commit}.index`);
}

function cacheFiles(area: Area): string[] {
  const names = namesIn(folder(area)).filter((name) => name.endsWith('.index'));
  return names.map((name) => path.join(folder(area), name));
}

export function dropCache(area: Area): void {
  for (const file of cacheFiles(area)) fs.rmSync(file, { force: true });
}

/** False if `from` is gone. The time is kept: git distrusts entries that are as new as their index. */
function copyIndex(from: string, to: string): boolean {
  try {
    const { mtime } = fs.statSync(from);
    fs.copyFileSync(from, to);
    fs.utimesSync(to, mtime, new Date(mtime.getTime() - 1));
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
}

/** Runs `work` with an index of its own that lists the files of `commit`. */
export async function withIndex<T>(
  area: Area,
  commit: string,
  work: (own: PrivateIndex) => Promise<T>,
): Promise<T> {
  fs.mkdirSync(folder(area), { recursive: true });
  const own = { ...area, index: path.join(folder(area), randomUUID()) };
  try {
    if (!copyIndex(cacheFile(area, commit), own.index)) {
      // Another commit's cache still knows the files that the two share.
      cacheFiles(area).some((other) => copyIndex(other, own.index));
      await git(own, ['read-tree', '--reset', commit]);
    }
    return await work(own);
  } finally {
    fs.rmSync(own.index, { force: true });
  }
}

/** What everyone else's git sees as staged. Null if that index is missing, unreadable or in a conflict. */
export async function stagedTree(area: Area): Promise<string | null> {
  fs.mkdirSync(folder(area), { recursive: true });
  const own = { ...area, index: path.join(folder(area), randomUUID()) };
  try {
    return copyIndex(path.join(area.gitDir, 'index'), own.index) ? await git(own, ['write-tree']) : null;
  } catch (error) {
    if (isRefusal(error)) return null;
    throw error;
  } finally {
    fs.rmSync(own.index, { force: true });
  }
}

function publish({ index }: PrivateIndex, file: string): void {
  const staged = `${index}.new`;
  copyIndex(index, staged);
  const fd = fs.openSync(staged, 'r');
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
  fs.renameSync(staged, file);
}

/** Makes `own`, which lists the files of `commit`, the stat cache. */
export function keepAsCache(own: PrivateIndex, commit: string): void {
  // A name such as HEAD may mean another commit next time.
  if (!/^[0-9a-f]{40,}$/.test(commit)) return;
  const file = cacheFile(own, commit);
  const cached = fs.statSync(file, { throwIfNoEntry: false });
  if (cached && cached.mtimeMs >= fs.statSync(own.index).mtimeMs) return;
  publish(own, file);
  for (const other of cacheFiles(own)) if (other !== file) fs.rmSync(other, { force: true });
}

/** Makes `own` the index that everyone else's git sees, and the stat cache. */
export function installIndex(own: PrivateIndex, commit: string): void {
  publish(own, path.join(own.gitDir, 'index'));
  keepAsCache(own, commit);
}
