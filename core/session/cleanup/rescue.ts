// Files that cannot be saved in git are moved out of a clean-up's way, never deleted.
import fs from 'node:fs';
import path from 'node:path';
import { namesIn } from '../../git/admin-dir';
import { codeOf } from '../../system/errors';
import { makePrivateDir } from '../../system/files';
import type { Home } from '../../system/home';
import type { SessionPaths } from '../record/paths';

const rescuedDir = (home: Home): string => path.join(home.dir, 'rescued');

/** One folder for each session. */
export function rescuedFolders(home: Home): string[] {
  return namesIn(rescuedDir(home)).map((id) => path.join(rescuedDir(home), id));
}

/** Gives where `folder`, which is in the session's own, now is. */
export async function rescue(home: Home, paths: SessionPaths, folder: string): Promise<string> {
  const place = path.join(rescuedDir(home), path.relative(path.dirname(paths.dir), folder));
  const to = fs.existsSync(place) ? `${place}.${Date.now()}` : place;
  makePrivateDir(path.dirname(to));
  await fs.promises.rename(folder, to).catch((error: unknown) => {
    if (codeOf(error) !== 'EXDEV') throw error;
    return fs.promises.cp(folder, to, { recursive: true, verbatimSymlinks: true });
  });
  return to;
}
