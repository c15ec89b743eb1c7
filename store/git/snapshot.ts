import fs from 'node:fs';
import { keepAsCache, withIndex, type Area, type PrivateIndex } from './private-index';
import { git, recordBytes } from './run';
import { pathsOf, readStatus, type StatusEntry } from './status';
import { ABSENT, GITLINK } from './trees';

export interface Snapshot {
  tree: string;
  /** New repos inside the worktree, which are not in the tree. */
  nestedRepos: string[];
}

/** How the working files differ from the index, whose stat data is brought up to date on the way. */
export async function refresh(own: PrivateIndex): Promise<StatusEntry[]> {
  const entries = await readStatus(own, 'dirty', { env: { GIT_OPTIONAL_LOCKS: '1' } });
  return entries.filter(({ tracked }) => !tracked || tracked.edited);
}

/** `commonDir` stands in for the worktree's own git dir, so that not even a ruined HEAD matters. */
export function takeSnapshot(area: Area, commonDir: string, base: string): Promise<Snapshot> {
  return withIndex(area, base, async (own) => {
    const headless = { ...own, gitDir: commonDir };
    const changes = (await refresh(headless)).filter((entry) => !isSubmodule(entry));
    keepAsCache(own, base);

    const gone = changes.filter(isNoLongerAFile);
    const written = changes.filter((entry) => !isNoLongerAFile(entry) && !isUntrackedRepo(entry));
    await updateIndex(headless, ['--force-remove'], gone);
    await updateIndex(headless, ['--add', '--remove', '--replace'], written);

    const nested = [...changes.filter(isUntrackedRepo), ...gone.filter((entry) => holdsRepo(area, entry))];
    return { tree: await git(headless, ['write-tree']), nestedRepos: pathsOf(nested) };
  });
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

function holdsRepo({ dir }: Area, { path }: StatusEntry): boolean {
  return fs.existsSync(Buffer.concat([Buffer.from(dir), recordBytes(`/${path}/.git`)]));
}

async function updateIndex(own: PrivateIndex, flags: string[], entries: StatusEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const input = recordBytes(entries.map(({ path }) => `${path}\0`).join(''));
  await git(own, ['update-index', ...flags, '-z', '--stdin'], { input });
}
