// Git only ever writes to a throwaway copy of an index, so there is no lock to share or to go stale.
// One copy is kept between calls as a stat cache. It lists exactly the files of the commit in its name.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../system/errors';
import { namesIn } from './admin-dir';
import { type Area, git, isObjectId, unlessRefusal } from './run';

export type PrivateIndex = Area & { index: string };

function folder({ gitDir }: Area): string {
  return path.join(gitDir, 'tilth');
}

export function cacheFile(area: Area, commit: string): string {
  return path.join(folder(area), `${commit}.index`);
}

export function cacheFiles(area: Area): string[] {
  const names = namesIn(folder(area)).filter((name) => name.endsWith('.index'));
  return names.map((name) => path.join(folder(area), name));
}

export function dropCache(area: Area): void {
  for (const file of cacheFiles(area)) fs.rmSync(file, { force: true });
}

/** Returns false if `from` is gone. The time is kept: git distrusts entries that are as new as their index. */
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

/** Runs `work` with a throwaway index. That is a copy of the first of `seeds` that exists, or else empty. */
export async function withScratchIndex<T>(
  area: Area,
  seeds: string[],
  work: (own: PrivateIndex, seed: string | undefined) => Promise<T>,
): Promise<T> {
  fs.mkdirSync(folder(area), { recursive: true });
  const config = [...(area.config ?? []), 'core.splitIndex=false'];
  const own = { ...area, config, index: path.join(folder(area), randomUUID()) };
  try {
    const seed = seeds.find((file) => copyIndex(file, own.index));
    return await work(own, seed);
  } finally {
    fs.rmSync(own.index, { force: true });
  }
}

/** Runs `work` with a throwaway index that lists the files of `commit`. */
export function withIndex<T>(
  area: Area,
  commit: string,
  work: (own: PrivateIndex) => Promise<T>,
): Promise<T> {
  const cache = cacheFile(area, commit);
  // Another commit's cache still knows the files that the two share.
  return withScratchIndex(area, [cache, ...cacheFiles(area)], async (own, seed) => {
    if (seed !== cache) await git(own, ['read-tree', '--reset', commit]);
    return work(own);
  });
}

/** Returns the tree that plain git sees as staged, or null if its index is missing, unreadable or in a conflict. */
export function stagedTree(area: Area): Promise<string | null> {
  return withScratchIndex(area, [path.join(area.gitDir, 'index')], async (own, seed) =>
    seed ? git(own, ['write-tree']).catch(unlessRefusal) : null,
  );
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
  if (!isObjectId(commit)) return;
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
