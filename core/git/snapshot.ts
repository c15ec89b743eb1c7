import fs from 'node:fs';
import { type LeftOut, readLeftOut, type Reason, whyLeftOut } from './left-out';
import { ABSENT, GITLINK, pathsOf, readStatus, type StatusEntry } from './listings';
import { keepAsCache, type PrivateIndex, withIndex } from './private-index';
import { type Area, fileAt, git, recordBytes, refusal } from './run';

export const MAX_FILE_MEGABYTES = 100;
const MAX_TOTAL_MEGABYTES = 1024;

export interface Snapshot {
  tree: string;
  /** New repos inside the worktree, which are not in the tree. */
  nestedRepos: string[];
  /** New or changed files that are too large. The tree has them as its base does, or not at all. */
  oversized: string[];
  /** What was copied from the checkout, or has the same content, and is left out although git does not ignore it. */
  copies: string[];
  /** What setup made or the user added, likewise. */
  leftovers: string[];
}

/** How the working files differ from the index, whose stat data is brought up to date on the way. */
export async function refresh(own: PrivateIndex): Promise<StatusEntry[]> {
  const entries = await readStatus(own, 'dirty', { env: { GIT_OPTIONAL_LOCKS: '1' } });
  return entries.filter(({ tracked }) => !tracked || tracked.edited);
}

/** `commonDir` stands in for the worktree's own git dir, so that not even a ruined HEAD matters. */
export function takeSnapshot(
  area: Area,
  commonDir: string,
  base: string,
  leftOut: LeftOut = readLeftOut(area),
): Promise<Snapshot> {
  return withIndex(area, base, async (own) => {
    const headless = { ...own, gitDir: commonDir };
    const changes = (await refresh(headless)).filter((entry) => !isSubmodule(entry));
    keepAsCache(own, base);

    const gone: StatusEntry[] = [];
    const written: StatusEntry[] = [];
    const nested: StatusEntry[] = [];
    const oversized: StatusEntry[] = [];
    const unignored: Reason[] = [];
    for (const entry of changes) {
      const reason = whyLeftOut(leftOut, area, entry);
      if (reason) unignored.push(reason);
      else if (isUntrackedRepo(entry)) nested.push(entry);
      else if (isNoLongerAFile(entry)) gone.push(entry);
      else (megabytesOf(area, entry) > MAX_FILE_MEGABYTES ? oversized : written).push(entry);
    }
    if (written.reduce((all, entry) => all + megabytesOf(area, entry), 0) > MAX_TOTAL_MEGABYTES)
      throw refusal('status', 'the new and changed files come to over 1 GB. Remove or ignore some');
    await updateIndex(headless, ['--force-remove'], gone);
    await updateIndex(headless, ['--add', '--remove', '--replace'], written);

    return {
      tree: await git(headless, ['write-tree']),
      nestedRepos: pathsOf([...nested, ...gone.filter((entry) => holdsRepo(area, entry))]),
      oversized: pathsOf(oversized),
      copies: pathsOf(unignored.filter(({ why }) => why === 'copied')),
      leftovers: pathsOf(unignored.filter(({ why }) => why === 'made')),
    };
  });
}

function megabytesOf(area: Area, { path }: StatusEntry): number {
  return (fs.lstatSync(fileAt(area, path), { throwIfNoEntry: false })?.size ?? 0) / 2 ** 20;
}

/** It stays at the base's commit, even if its HEAD has moved. */
function isSubmodule({ tracked }: StatusEntry): boolean {
  return tracked?.indexMode === GITLINK && tracked.fileMode === GITLINK;
}

function isNoLongerAFile({ tracked }: StatusEntry): boolean {
  return tracked?.fileMode === ABSENT || tracked?.fileMode === GITLINK;
}

function isUntrackedRepo({ path }: StatusEntry): boolean {
  return path.endsWith('/');
}

function holdsRepo(area: Area, { path }: StatusEntry): boolean {
  return fs.existsSync(fileAt(area, `${path}/.git`));
}

async function updateIndex(own: PrivateIndex, flags: string[], entries: StatusEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const input = recordBytes(entries.map(({ path }) => `${path}\0`).join(''));
  await git(own, ['update-index', ...flags, '-z', '--stdin'], { input });
}
