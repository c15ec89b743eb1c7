// The new files of a worktree that are nobody's work: what was copied from the checkout, and what setup made.
// The worker can rewrite the ignore rules, so these are listed in the git dir, which it cannot write.
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readJson, writeJson } from '../files';
import { type Area, withIndex } from './private-index';
import { fileAt, gitRecords, recordOf } from './run';
import type { StatusEntry } from './status';

/** For each file or folder, as a record: the time after which a write there is work, or null for never. */
export type LeftOut = Map<string, number | null>;

const Stored = z.array(z.tuple([z.string(), z.number().nullable()]));

const listFile = ({ gitDir }: Area): string => path.join(gitDir, 'tilth', 'left-out.json');
const withoutSlash = (name: string): string => name.replace(/\/$/, '');

export function readLeftOut(area: Area): LeftOut {
  return new Map(readJson(listFile(area), Stored));
}

export function asCopied(paths: string[]): LeftOut {
  return new Map(paths.map((file) => [recordOf(withoutSlash(path.normalize(file))), null]));
}

export function leaveOutCopied(area: Area, paths: string[]): void {
  const known = readLeftOut(area);
  const added = [...asCopied(paths)].filter(([name]) => known.get(name) !== null);
  if (added.length > 0) writeJson(listFile(area), [...new Map([...known, ...added])]);
}

/** Lists everything that `tree` lacks, ignored or not, to be left out until it is written again. */
export async function leaveOutNew(area: Area, tree: string): Promise<void> {
  const now = Date.now() + 1;
  const others = ['ls-files', '-z', '--others', '--exclude-standard'];
  const found = await withIndex(area, tree, async (own) => [
    ...(await gitRecords(own, others, { bounded: true })),
    ...(await gitRecords(own, [...others, '--ignored', '--directory'], { bounded: true })),
  ]);
  const known = readLeftOut(area);
  for (const name of found.map(withoutSlash)) if (known.get(name) !== null) known.set(name, now);
  if (found.length > 0) writeJson(listFile(area), [...known]);
}

/** The listed path that keeps this file out of snapshots, if one does. */
export function leftOutBy(list: LeftOut, area: Area, entry: StatusEntry): string | null {
  if (entry.tracked || list.size === 0) return null;
  for (let name = withoutSlash(entry.path); name !== '.'; name = path.posix.dirname(name)) {
    const until = list.get(name);
    if (until === undefined) continue;
    if (until === null) return name;
    const stats = fs.lstatSync(fileAt(area, entry.path), { throwIfNoEntry: false });
    if (stats && stats.ctimeMs <= until) return name;
  }
  return null;
}
