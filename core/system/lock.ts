// The kernel's file locks end with their holder, so a kill never leaves a stale one to wait out.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock, unlock } from 'fs-native-extensions';
import { TilthError } from './errors';
import { makePrivateDir } from './files';

type Release = () => void;

const POLL_MS = 10;
const WAIT_MS = 60_000;
/** This wait blocks the thread. It is still far longer than any synchronous step holds a lock. */
const BLOCKING_WAIT_MS = 3000;

function stillHeld(file: string): TilthError {
  return new TilthError(`Another tilth command holds the lock on ${file}, and has not let go.`, {
    hint: 'If one was suspended, as by Ctrl-Z, continue it with `fg` or end it. Then try again.',
  });
}

/** Waits for the lock on `file`. Returns null if another holder still has it after `waitMs`. */
export async function acquireLock(file: string, waitMs: number): Promise<Release | null> {
  makePrivateDir(path.dirname(file));
  const fd = fs.openSync(file, 'a', 0o600);
  const deadline = performance.now() + waitMs;
  while (!tryLock(fd)) {
    if (performance.now() >= deadline) {
      fs.closeSync(fd);
      return null;
    }
    await sleep(POLL_MS);
  }
  return () => fs.closeSync(fd);
}

export async function withLock<T>(file: string, work: () => Promise<T>, waitMs = WAIT_MS): Promise<T> {
  const release = await acquireLock(file, waitMs);
  if (!release) throw stillHeld(file);
  try {
    return await work();
  } finally {
    release();
  }
}

/** This process has waited in vain for these locks. It tries them without waiting until it gets them again. */
const stuck = new Set<string>();

function lockBlocking(file: string, fd: number, shared: boolean): boolean {
  const lock = `${shared ? 'read' : 'write'} ${file}`;
  const deadline = performance.now() + (stuck.has(lock) ? 0 : BLOCKING_WAIT_MS);
  while (!tryLock(fd, { shared })) {
    if (performance.now() >= deadline) {
      stuck.add(lock);
      return false;
    }
    // This sleeps for a millisecond.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
  }
  stuck.delete(lock);
  return true;
}

function thenUnlock<T>(fd: number, work: () => T): T {
  try {
    return work();
  } finally {
    unlock(fd);
  }
}

/** Holds the lock of `file`, which is open as `fd`, for the length of a short synchronous step. */
export function whileLocked<T>(file: string, fd: number, work: () => T): T {
  if (!lockBlocking(file, fd, false)) throw stillHeld(file);
  return thenUnlock(fd, work);
}

/** Reads while no writer has the lock or, if one does not let go, in spite of it. */
export function betweenWrites<T>(file: string, fd: number, read: () => T): T {
  return lockBlocking(file, fd, true) ? thenUnlock(fd, read) : read();
}

function canLock(file: string, shared: boolean): boolean {
  if (!fs.existsSync(file)) return true;
  const fd = fs.openSync(file, shared ? 'r' : 'r+');
  try {
    return tryLock(fd, { shared });
  } finally {
    fs.closeSync(fd);
  }
}

/** Returns whether a live process holds the lock, and creates no file. */
export const isLocked = (file: string): boolean => !canLock(file, true);

/** Returns whether a writer would get the lock now. A reader keeps a writer out too. */
export const isFree = (file: string): boolean => canLock(file, false);
