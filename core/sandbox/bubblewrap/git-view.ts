// The repository as the sandbox sees it.
import fs from 'node:fs';
import path from 'node:path';
import { readText } from '../../system/files';
import { type Mount, readOnly } from './bubblewrap';
import { ifPresent } from './present';
import { withoutCredentials } from './tool-settings';

/** git-lfs stores every file that `git status` or `diff` makes it read, and fails if it cannot. */
const WRITABLE_LFS = '\n[lfs]\n\tstorage = /tmp/.git-lfs\n';

export function gitMounts(commonDir: string, worktree: string): Mount[] {
  const link = path.join(worktree, '.git');
  const borrowed = (readText(path.join(commonDir, 'objects/info/alternates')) ?? '')
    .split('\n')
    .filter((line) => line !== '')
    .map((line) => path.resolve(commonDir, 'objects', line));
  const shown = [commonDir, link, ...borrowed].filter((file) => fs.existsSync(file));
  return [...shown.map(readOnly), ...gitDirsIn(commonDir).flatMap(configCovers)];
}

/** The folders of the repo's linked worktrees. */
export function linkedWorktrees(commonDir: string): string[] {
  return subfolders(path.join(commonDir, 'worktrees')).flatMap((adminDir) => {
    const link = readText(path.join(adminDir, 'gitdir'));
    return link === null ? [] : [path.dirname(path.resolve(adminDir, link.trim()))];
  });
}

/** A git dir with those of its worktrees and submodules. A submodule's name may have slashes. */
function gitDirsIn(dir: string): string[] {
  if (!fs.existsSync(path.join(dir, 'HEAD'))) return subfolders(dir).flatMap(gitDirsIn);
  return [dir, ...['worktrees', 'modules'].flatMap((name) => gitDirsIn(path.join(dir, name)))];
}

function configCovers(gitDir: string): Mount[] {
  const extra = fs.existsSync(path.join(gitDir, 'lfs')) ? WRITABLE_LFS : '';
  return ['config', 'config.worktree'].flatMap((name) => settingsCover(path.join(gitDir, name), extra));
}

/** A stand-in for a settings file that the sandbox sees, if it needs one. */
export function settingsCover(at: string, extra = ''): Mount[] {
  const original = fs.existsSync(at) ? readText(at) : null;
  if (original === null) return [];
  const text = withoutCredentials(original) + extra;
  return text === original ? [] : [{ kind: 'cover', at, text }];
}

function subfolders(dir: string): string[] {
  return ifPresent(() => fs.readdirSync(dir, { withFileTypes: true }))
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => path.join(dir, name));
}
