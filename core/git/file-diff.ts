// One file of a diff, as it is reviewed, recorded and viewed.
import { counted } from '../text/format';
import type { Hunks } from './hunks';
import { recordText } from './run';
import { ABSENT, type TreeChange } from './trees';

/** Why a file's content is not shown. */
export const OMISSIONS = ['binary', 'lock file', 'generated', 'deleted', 'moved', 'too large'] as const;
export type Omission = (typeof OMISSIONS)[number];

export interface FileDiff {
  /** It ends in a slash where one entry stands for many omitted files of a folder. */
  path: string;
  /** The lines that the patch shows. */
  added: number;
  removed: number;
  /** The file's size: its old one if it was deleted. */
  bytes: number;
  omitted: Omission | null;
  /** For an omitted file only the header, and any text that a binary has replaced. */
  patch: string;
}

export interface Showing {
  omitted?: Omission;
  hunks?: Hunks;
  /** What the hunks do not tell, as further lines of the header. */
  notes?: string[];
}

export function quotedPath(name: string): string {
  return /[\p{Cc}"\\]/u.test(name) ? JSON.stringify(name) : name;
}

export function fileDiff(
  change: TreeChange,
  bytes: number,
  { omitted, hunks, notes = [] }: Showing,
): FileDiff {
  const { before, after } = change;
  const path = recordText(change.path);
  const [a, b] = [quotedPath(`a/${path}`), quotedPath(`b/${path}`)];
  const [isNew, isDeleted] = [before.mode === ABSENT, after.mode === ABSENT];
  const header = [`diff --git ${a} ${b}`];
  if (isNew) header.push(`new file mode ${after.mode}`);
  else if (isDeleted) header.push(`deleted file mode ${before.mode}`);
  else if (before.mode !== after.mode) header.push(`old mode ${before.mode}`, `new mode ${after.mode}`);
  header.push(...notes);
  if (hunks?.text) header.push(`--- ${isNew ? '/dev/null' : a}`, `+++ ${isDeleted ? '/dev/null' : b}`);
  const { added = 0, removed = 0, text = '' } = hunks ?? {};
  return { path, added, removed, bytes, omitted: omitted ?? null, patch: `${header.join('\n')}\n${text}` };
}

/** The folder that holds `file`, or its ancestor that is `depth` levels down. */
export function folderOf(file: string, depth: number): string {
  return `${file.split('/').slice(0, -1).slice(0, depth).join('/') || '.'}/`;
}

const MOST_LISTED = 500;
const DEEPEST_FOLDER = 8;

function groupedAt(files: FileDiff[], depth: number): FileDiff[][] {
  const groups = new Map<string, FileDiff[]>();
  for (const file of files) {
    const key = `${file.omitted} ${folderOf(file.path, depth)}`;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(file);
  }
  return [...groups.values()];
}

function folderDiff(files: FileDiff[], depth: number): FileDiff {
  const { path: first, omitted } = files[0]!;
  const path = folderOf(first, depth);
  const bytes = files.reduce((all, file) => all + file.bytes, 0);
  const patch = `${counted(files.length, 'file')} under ${quotedPath(path)}\n`;
  return { path, added: 0, removed: 0, bytes, omitted, patch };
}

/** A list of bounded length for any number of omitted files: the fullest folders become one entry each. */
export function summarised(omitted: FileDiff[]): FileDiff[] {
  if (omitted.length <= MOST_LISTED) return omitted;
  let depth = DEEPEST_FOLDER;
  let groups = groupedAt(omitted, depth);
  while (groups.length > MOST_LISTED / 2) groups = groupedAt(omitted, --depth);
  let spare = MOST_LISTED - groups.length;
  return groups
    .sort((a, b) => a.length - b.length)
    .flatMap((group) => ((spare -= group.length - 1) >= 0 ? group : folderDiff(group, depth)));
}
