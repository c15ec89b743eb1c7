import { gitRecords, type Place, recordText, type RunOptions } from './run';

export interface StatusEntry {
  /** A record (see `gitRecords`). An untracked repo's ends with a slash. */
  path: string;
  /** Null if the file is untracked. */
  tracked: { edited: boolean; indexMode: string; fileMode: string } | null;
}

/** How many fields stand before the path, by the kind of line. */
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
  const records = await gitRecords(place, ['status', ...flags], { ...options, bounded: true });
  return records.flatMap((record) => {
    const fields = record.split(' ');
    const [kind = '', state = '', , , indexMode = ''] = fields;
    const count = FIELDS[kind];
    if (!count) return [];
    const tracked = { edited: state[1] !== '.', indexMode, fileMode: fields[kind === 'u' ? 6 : 5] ?? '' };
    return { path: fields.slice(count).join(' '), tracked: kind === '?' ? null : tracked };
  });
}

export function pathsOf(entries: { path: string }[]): string[] {
  return [...new Set(entries.map(({ path }) => recordText(path).replace(/\/$/, '')))].sort();
}
