import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withLock } from '../system/lock';
import type { Repo } from './repo';
import { git, isRefusal } from './run';

export const headRef = (branch: string): string => `refs/heads/${branch}`;

export function sessionBranch(id: string): string {
  return `session/${id}`;
}

export function snapshotRef(id: string, task: string): string {
  return `refs/tilth/snapshots/${id}/${task}`;
}

export function wipRef(id: string, task: string): string {
  return `refs/tilth/wip/${id}/${task}`;
}

export function skippedRef(id: string, task: string): string {
  return `refs/tilth/skipped/${id}/${task}`;
}

/** A chain of the files that were put back after a check, or to make way for a landing. */
export function displacedRef(id: string): string {
  return `refs/tilth/displaced/${id}`;
}

/** A commit, or uncommitted files, that someone left in a worktree and that the session has moved on from. */
export function keptRef(id: string, name: string): string {
  return `refs/tilth/kept/${id}/${name}`;
}

/** The merge that an `update` is moving the branch to. */
export function updateRef(id: string): string {
  return `refs/tilth/update/${id}`;
}

/** Where `accept` keeps the Proof of each commit that it lands. */
export const NOTES_REF = 'refs/notes/tilth';

export const RECOVERY_REFS = 'refs/tilth/recovery';

export function recoveryRef(id: string): string {
  return `${RECOVERY_REFS}/${id}`;
}

export function isOurRef(ref: string): boolean {
  return /^refs\/(tilth|heads\/session)\//.test(ref) && !ref.includes('..');
}

// Moves and deletes refs, past the lock files that a killed git of ours left behind.

/** A live git holds a ref's lock for milliseconds. */
const STALE_MS = 2000;

function modifiedAt(file: string): number | undefined {
  return fs.existsSync(file) ? fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs : undefined;
}

/** Waits for the lock to go, and removes it once it is stale. */
async function outwait(lock: string): Promise<void> {
  const since = modifiedAt(lock);
  if (since === undefined) return;
  const deadline = Math.min(since, Date.now()) + STALE_MS;
  while (modifiedAt(lock) === since) {
    if (Date.now() >= deadline) return fs.rmSync(lock, { force: true });
    await sleep(20);
  }
}

async function unlock(repo: Repo, ref: string): Promise<void> {
  if (isOurRef(ref)) await outwait(path.join(repo.commonDir, `${ref}.lock`));
}

export async function setRef(
  repo: Repo,
  ref: string,
  target: string,
  expected?: string | null,
): Promise<void> {
  await unlock(repo, ref);
  try {
    await repo.git(['update-ref', '--', ref, target, ...(expected === undefined ? [] : [expected ?? ''])]);
  } catch (error) {
    // A call that was cut short may have made this very move.
    const now = await git(repo.place, ['rev-parse', '-q', '--verify', '--end-of-options', ref], { allow: 1 });
    if (now !== target) throw error;
  }
}

export async function deleteRefs(repo: Repo, prefix: string): Promise<void> {
  const top = prefix.replace(/\/$/, '');
  const listed = await repo.git(['for-each-ref', '--format=%(refname)', '--', top]);
  const refs = listed.split('\n').filter((ref) => `${ref}/`.startsWith(`${top}/`));
  await whileDeleting(repo, async () => {
    if (refs.length === 0) return;
    await Promise.all(refs.map((ref) => unlock(repo, ref)));
    const input = refs.map((ref) => `delete ${ref}\n`).join('');
    await repo.git(['update-ref', '--no-deref', '--stdin'], { input });
  });
}

/**
 * Every deletion locks `packed-refs`, which is the user's too. A marker stands while we delete, so
 * that lock counts as ours only if it was made just after a marker that a kill left standing.
 */
function whileDeleting(repo: Repo, work: () => Promise<void>): Promise<void> {
  const marker = path.join(repo.commonDir, 'tilth', 'deleting-refs');
  return withLock(`${marker}.mutex`, async () => {
    for (const name of ['packed-refs.new', 'packed-refs.lock']) {
      const lock = path.join(repo.commonDir, name);
      const delay = (modifiedAt(lock) ?? NaN) - (modifiedAt(marker) ?? NaN);
      if (delay >= 0 && delay < 2 * STALE_MS) await outwait(lock);
    }
    fs.writeFileSync(marker, `${process.pid}\n`);
    await work().catch((error: unknown) => {
      // A git that was not killed has removed its own locks.
      if (isRefusal(error)) fs.rmSync(marker);
      throw error;
    });
    fs.rmSync(marker);
  });
}
