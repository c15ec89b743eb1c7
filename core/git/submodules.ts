// A worktree's submodules. Each has a clone under `modules/<path>` in the git dir above it, and is only
// ever reached through that: `git submodule` would follow their `.git` files, and edit the user's config.
import fs from 'node:fs';
import path from 'node:path';
import { isRealDir, writeGitFile } from './admin-dir';
import type { Area } from './private-index';
import { recordText } from './run';
import { GITLINK, treeEntries } from './trees';

export interface Submodule {
  path: string;
  commit: string;
  area: Area;
}

/** Those of `tree` whose folder is there. */
export async function submodulesOf(area: Area, tree: string): Promise<Submodule[]> {
  const gitlinks = (await treeEntries(area, tree, '-d')).filter(({ mode }) => mode === GITLINK);
  return gitlinks.flatMap(({ path: record, id }) => {
    const at = recordText(record);
    const inner = { ...area, dir: path.join(area.dir, at), gitDir: path.join(area.gitDir, 'modules', at) };
    return isRealDir(inner.dir) ? { path: at, commit: id, area: inner } : [];
  });
}

/** The same once the worktree is checked out, when it takes no git to tell that there are none. */
export async function knownSubmodules(area: Area, tree: string): Promise<Submodule[]> {
  const signs = [path.join(area.gitDir, 'modules'), path.join(area.dir, '.gitmodules')];
  return signs.some((sign) => fs.existsSync(sign)) ? submodulesOf(area, tree) : [];
}

export function isCloned({ area }: Submodule): boolean {
  return fs.existsSync(path.join(area.gitDir, 'index'));
}

/** Points the `.git` of `area` and of every submodule in it back to its git dir. */
export async function mendGitFiles(area: Area, commit: string): Promise<void> {
  await writeGitFile(area.dir, area.gitDir);
  for (const submodule of (await knownSubmodules(area, commit)).filter(isCloned)) {
    await mendGitFiles(submodule.area, submodule.commit);
  }
}
