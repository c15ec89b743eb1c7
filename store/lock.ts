// Kernel file locks: they end with their holder, so a kill never leaves a stale one to wait out.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock, unlock, waitForLockSync } from 'fs-native-extensions';
import { makePrivateDir } from './files';

export type Release = () => void;

const POLL_MS = 10;

/** Waits for the lock on `file`. Null if another holder still has it after `waitMs`. */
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

export async function withLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  const release = await acquireLock(file, Infinity);
  try {
    return await work();
  } finally {
    release?.();
  }
}

/** Holds an open file's lock for the length of a short synchronous step. */
export function whileLocked<T>(fd: number, work: () => T, options = { shared: false }): T {
  waitForLockSync(fd, options);
  try {
    return work();
  } finally {
    unlock(fd);
  }
}

/** Whether a live process holds the lock. Creates nothing. */
export function isLocked(file: string): boolean {
  if (!fs.existsSync(file)) return false;
  const fd = fs.openSync(file, 'r');
  try {
    return !tryLock(fd, { shared: true });
  } finally {
    fs.closeSync(fd);
  }
}
