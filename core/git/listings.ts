// Parses git's listings of trees, working files and worktrees. A file's path stays a byte string.
import { fromByteString } from '../text/bytes';
import { branchOf } from './refs';
import { git, gitLines, type Place, type RunOptions } from './run';

export const ABSENT = '000000';
export const GITLINK = '160000';

export interface Entry {
  mode: string;
  id: string;
}

export interface TreeChange {
  path: string;
  before: Entry;
  after: Entry;
}

/** Returns every file and gitlink, or with `-d` every folder and gitlink. */
export async function treeEntries(
  place: Place,
  tree: string,
  ...flags: string[]
): Promise<(Entry & { path: string })[]> {
  const lines = await gitLines(place, ['ls-tree', '-r', '-z', ...flags, '--end-of-options', tree]);
  return lines.map((line) => {
    const tab = line.indexOf('\t');
    const [mode = '', , id = ''] = line.slice(0, tab).split(' ');
    return { mode, id, path: line.slice(tab + 1) };
  });
}

export async function treeChanges(place: Place, from: string, to: string): Promise<TreeChange[]> {
  const flags = ['-r', '-z', '--raw', '--no-abbrev', '--no-renames', '--ignore-submodules=none'];
  const lines = await gitLines(place, ['diff-tree', ...flags, '--end-of-options', from, to, '--']);
  const changes: TreeChange[] = [];
  for (let at = 0; at < lines.length; at += 2) {
    const [oldMode = '', mode = '', oldId = '', id = ''] = lines[at]!.slice(1).split(' ');
    changes.push({ path: lines[at + 1]!, before: { mode: oldMode, id: oldId }, after: { mode, id } });
  }
  return changes;
}

export interface StatusEntry {
  /** The path of an untracked repo ends with a slash. */
  path: string;
  tracked: { edited: boolean; indexMode: string; fileMode: string } | null;
}

/** Each kind of line has this many fields before the path. */
const FIELDS: Record<string, number> = { '?': 1, '1': 8, u: 10 };

/**
 * `dirty` keeps git out of submodules, where it would obey whatever their `.git` points to.
 * That is also why nothing in this layer runs `git add`, which cannot be kept out.
 */
export async function readStatus(
  place: Place,
  ignoreSubmodules: 'dirty' | 'none' = 'dirty',
  options?: RunOptions,
): Promise<StatusEntry[]> {
  const flags = ['--porcelain=v2', '-z', '-uall', '--no-renames', `--ignore-submodules=${ignoreSubmodules}`];
  const lines = await gitLines(place, ['status', ...flags], { ...options, bounded: true });
  return lines.flatMap((line) => {
    const fields = line.split(' ');
    const [kind = '', state = '', , , indexMode = ''] = fields;
    const count = FIELDS[kind];
    if (!count) return [];
    const tracked = { edited: state[1] !== '.', indexMode, fileMode: fields[kind === 'u' ? 6 : 5] ?? '' };
    return { path: fields.slice(count).join(' '), tracked: kind === '?' ? null : tracked };
  });
}

export function pathsOf(entries: { path: string }[]): string[] {
  return [...new Set(entries.map(({ path }) => fromByteString(path).replace(/\/$/, '')))].sort();
}

export interface ListedWorktree {
  dir: string;
  branch: string | null;
  isDetached: boolean;
}

export async function listWorktrees(place: Place): Promise<ListedWorktree[]> {
  const entries = (await git(place, ['worktree', 'list', '--porcelain', '-z'])).split('\0\0').filter(Boolean);
  return entries.map((entry) => {
    const [dir = '', , head = ''] = entry.split('\0').map((line) => line.replace(/^(worktree|branch) /, ''));
    return { dir, branch: branchOf(head), isDetached: head === 'detached' };
  });
}
