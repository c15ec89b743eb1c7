// Questions about working files, submodules included. Nothing here writes.
import fs from 'node:fs';
import { namesIn } from './admin-dir';
import { readLeftOut, whyLeftOut } from './left-out';
import { ABSENT, GITLINK, pathsOf, readStatus } from './listings';
import { cacheFile } from './private-index';
import { type Area, git, gitRecords, recordText } from './run';
import { isCloned, knownSubmodules, type Submodule } from './submodules';

export function headOf(area: Area): Promise<string> {
  return git(area, ['rev-parse', '--verify', 'HEAD']);
}

export async function editsSince(area: Area, head: string): Promise<string[]> {
  // The real index may be stale, or have been told to overlook files.
  const cache = cacheFile(area, head);
  const entries = await readStatus(fs.existsSync(cache) ? { ...area, index: cache } : area);
  const leftOut = readLeftOut(area);
  const edits = pathsOf(entries.filter((entry) => !whyLeftOut(leftOut, area, entry)));
  return [...new Set([...edits, ...(await editedSubmodules(area, head))])].sort();
}

/** The new and changed files within submodules. */
export async function editsInSubmodules(area: Area, base: string): Promise<string[]> {
  const files: string[] = [];
  for (const submodule of await knownSubmodules(area, base)) {
    const { path, commit, area: inner } = submodule;
    const edits = isCloned(submodule) ? await editsSince(inner, commit) : namesIn(inner.dir);
    files.push(
      ...edits.filter((file) => fs.existsSync(`${inner.dir}/${file}`)).map((file) => `${path}/${file}`),
    );
  }
  return files;
}

export async function editedSubmodules(area: Area, base: string): Promise<string[]> {
  const edited: string[] = [];
  for (const submodule of await knownSubmodules(area, base)) {
    if (await isEdited(submodule)) edited.push(submodule.path);
  }
  return edited;
}

async function isEdited(submodule: Submodule): Promise<boolean> {
  const { area, commit } = submodule;
  if (!isCloned(submodule)) return namesIn(area.dir).length > 0;
  return (await headOf(area)) !== commit || (await editsSince(area, commit)).length > 0;
}

export async function listFiles(area: Area): Promise<string[]> {
  const [indexed, changes, submodules] = await Promise.all([
    gitRecords(area, ['ls-files', '-z', '--format=%(objectmode) %(path)']),
    readStatus(area),
    knownSubmodules(area, 'HEAD'),
  ]);
  const tracked = indexed.filter((record) => !record.startsWith(GITLINK));
  const files = new Set(tracked.map((record) => record.slice(record.indexOf(' ') + 1)));
  for (const { path, tracked } of changes) {
    if (path.endsWith('/') || tracked?.fileMode === ABSENT || tracked?.fileMode === GITLINK)
      files.delete(path);
    else files.add(path);
  }
  const inner = submodules.filter(isCloned).map(async ({ path, area }) => {
    return (await listFiles(area)).map((file) => `${path}/${file}`);
  });
  return [...[...files].map(recordText), ...(await Promise.all(inner)).flat()].sort();
}
