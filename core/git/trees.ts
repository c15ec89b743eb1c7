// Reads git's listings of trees. Paths here are records (see `gitRecords`).
import { gitRecords, type Place } from './run';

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

/** Every file and gitlink, or with `-d` every folder and gitlink. */
export async function treeEntries(
  place: Place,
  tree: string,
  ...flags: string[]
): Promise<(Entry & { path: string })[]> {
  const records = await gitRecords(place, ['ls-tree', '-r', '-z', ...flags, '--end-of-options', tree]);
  return records.map((record) => {
    const tab = record.indexOf('\t');
    const [mode = '', , id = ''] = record.slice(0, tab).split(' ');
    return { mode, id, path: record.slice(tab + 1) };
  });
}

export async function treeChanges(place: Place, from: string, to: string): Promise<TreeChange[]> {
  const flags = ['-r', '-z', '--raw', '--no-abbrev', '--no-renames', '--ignore-submodules=none'];
  const records = await gitRecords(place, ['diff-tree', ...flags, '--end-of-options', from, to, '--']);
  const changes: TreeChange[] = [];
  for (let at = 0; at < records.length; at += 2) {
    const [oldMode = '', mode = '', oldId = '', id = ''] = records[at]!.slice(1).split(' ');
    changes.push({ path: records[at + 1]!, before: { mode: oldMode, id: oldId }, after: { mode, id } });
  }
  return changes;
}
