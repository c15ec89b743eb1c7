import fs from 'node:fs';
import path from 'node:path';
import { readText, writeText } from '../system/files';
import { namesIn } from './admin-dir';
import type { Area } from './private-index';
import { git } from './run';

const UNFINISHED_REFS = ['AUTO_MERGE', 'CHERRY_PICK_HEAD', 'REBASE_HEAD', 'REVERT_HEAD'];

/** The rest of what a half-done merge, rebase or bisect leaves, and the locks of a killed git. */
const UNFINISHED_FILES = /^(MERGE_|BISECT_|rebase-)|^(SQUASH_MSG|sequencer|(index|HEAD)\.lock)$/;

const OPERATIONS: Record<string, string> = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

/** The git command that someone has begun here and not finished. */
export function operationUnderWay(gitDir: string): string | null {
  return Object.entries(OPERATIONS).find(([file]) => fs.existsSync(path.join(gitDir, file)))?.[1] ?? null;
}

/** Where a git command that ran in this worktree last moved HEAD. Our own moves leave no entry. */
export function lastMoveOfHead(gitDir: string): string | null {
  const entry = readText(path.join(gitDir, 'logs', 'HEAD'))
    ?.trimEnd()
    .split('\n')
    .at(-1);
  return entry?.split(' ')[1] ?? null;
}

/** Sets HEAD even if it is unreadable, and ends whatever operation was half done. */
export async function writeHead(area: Area, commit: string, branch: string | null): Promise<void> {
  const names = namesIn(area.gitDir);
  for (const name of names.filter((name) => UNFINISHED_FILES.test(name) || UNFINISHED_REFS.includes(name))) {
    fs.rmSync(path.join(area.gitDir, name), { recursive: true, force: true });
  }
  const file = path.join(area.gitDir, 'HEAD');
  const ref = branch && `refs/heads/${branch}`;
  if (!names.includes('reftable')) return writeText(file, ref ? `ref: ${ref}\n` : `${commit}\n`);

  // With the reftable format the file is a fixed stub, and only git can write the refs.
  writeText(file, 'ref: refs/heads/.invalid\n');
  fs.rmSync(path.join(area.gitDir, 'reftable', 'tables.list.lock'), { force: true });
  await git(area, ref ? ['symbolic-ref', 'HEAD', ref] : ['update-ref', '--no-deref', 'HEAD', commit]);
  const input = UNFINISHED_REFS.map((name) => `delete ${name}\n`).join('');
  await git(area, ['update-ref', '--no-deref', '--stdin'], { input });
}
