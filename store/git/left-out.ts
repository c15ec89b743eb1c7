// The new files of a worktree that are nobody's work: what was copied in, and what setup made.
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

function changedAt(area: Area, record: string): number {
  return fs.lstatSync(fileAt(area, record), { throwIfNoEntry: false })?.ctimeMs ?? 0;
}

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

/** The listed paths at or above a file, nearest first. */
function listedOver(list: LeftOut, record: string): string[] {
  const names: string[] = [];
  for (let name = withoutSlash(record); name !== '.'; name = path.posix.dirname(name))
    if (list.has(name)) names.push(name);
  return names;
}

const OTHERS = ['ls-files', '-z', '--others', '--exclude-standard'];
const IGNORED = [...OTHERS, '--ignored', '--directory'];

/** Leaves `records` out as they are at the time `now`. */
function stamp(area: Area, list: LeftOut, records: string[], now: number): void {
  for (const name of records.map(withoutSlash)) if (list.get(name) !== null) list.set(name, now);
  if (records.length > 0) writeJson(listFile(area), [...list]);
}

/** Lists everything that `tree` lacks, ignored or not, to be left out until it is written again. */
export async function leaveOutNew(area: Area, tree: string): Promise<void> {
  const now = Date.now() + 1;
  const found = await withIndex(area, tree, async (own) => [
    ...(await gitRecords(own, OTHERS, { bounded: true })),
    ...(await gitRecords(own, IGNORED, { bounded: true })),
  ]);
  stamp(area, readLeftOut(area), found, now);
}

/** An ignored file that the user put here while the session waited, such as a `.env`, is no more the worker's to commit. */
export async function leaveOutIgnoredSince(area: Area, since: number): Promise<void> {
  const found = await gitRecords(area, IGNORED, { bounded: true });
  stamp(
    area,
    readLeftOut(area),
    found.filter((record) => changedAt(area, record) > since),
    Date.now() + 1,
  );
}

/** A check that builds again what setup built has not made it anybody's work. `tree` has what was work before. */
export async function leaveOutRewritten(area: Area, tree: string): Promise<void> {
  const [list, now] = [readLeftOut(area), Date.now() + 1];
  if ([...list.values()].every((until) => until === null)) return;
  const found = await withIndex(area, tree, (own) => gitRecords(own, OTHERS, { bounded: true }));
  stamp(
    area,
    list,
    found.filter((record) => listedOver(list, record).length > 0),
    now,
  );
}

/** Whether setup made files, and all of them are gone, as after `git clean -x`. */
export function hasLostSetup(area: Area): boolean {
  const made = [...readLeftOut(area)].filter(([, until]) => until !== null);
  return made.length > 0 && !made.some(([name]) => fs.existsSync(fileAt(area, name)));
}

/** The listed path that keeps this file out of snapshots, if one does. */
export function leftOutBy(list: LeftOut, area: Area, entry: StatusEntry): string | null {
  if (entry.tracked || list.size === 0) return null;
  const isUntouched = (name: string): boolean => changedAt(area, entry.path) <= (list.get(name) ?? Infinity);
  return listedOver(list, entry.path).find(isUntouched) ?? null;
}
