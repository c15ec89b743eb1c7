// The file tools run outside the sandbox, so this is all that keeps them in the worktree.
import fs from 'node:fs';
import path from 'node:path';
import { isInside } from '../../system/files';
import { ToolError } from './file-tool';

const MAX_LINKS = 40;

/** The real path that `given` names, whether or not it exists. Refuses one outside `root` or in a `.git`. */
export function resolveInWorktree(root: string, given: string): string {
  if (given.includes('\0')) throw new ToolError('A path cannot contain a NUL character.');
  const file = followLinks(root, given);
  if (!isInside(root, file) || given.startsWith('~/')) {
    throw new ToolError(`${given} leads outside the worktree. Give a path inside it, relative to its root.`);
  }
  if ([file, path.resolve(root, given)].some((form) => inGitDir(root, form))) {
    throw new ToolError(
      `${given} is in .git, which is closed to this tool. Use git through bash to read history.`,
    );
  }
  return file;
}

/** In any letter case, since some file systems ignore it. */
function inGitDir(root: string, file: string): boolean {
  return path.relative(root, file).toLowerCase().split(path.sep).includes('.git');
}

/** Unlike `realpath`, this also follows a link whose target does not exist yet. */
function followLinks(root: string, given: string): string {
  let current = path.isAbsolute(given) ? path.sep : root;
  let links = 0;
  const ahead = given.split(path.sep);
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    const next = path.join(current, name);
    const target = linkTarget(next);
    if (target === null) {
      current = next;
      continue;
    }
    if (++links > MAX_LINKS)
      throw new ToolError(`${given} is a loop of symlinks. Look at it with \`ls -l\`.`);
    if (path.isAbsolute(target)) current = path.sep;
    ahead.unshift(...target.split(path.sep));
  }
  return current;
}

function linkTarget(file: string): string | null {
  try {
    return fs.lstatSync(file).isSymbolicLink() ? fs.readlinkSync(file) : null;
  } catch {
    // What cannot be looked at cannot be opened either, and that failure is the one to explain.
    return null;
  }
}
