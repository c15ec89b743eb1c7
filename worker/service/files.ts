import fs from 'node:fs';
import path from 'node:path';
import { readText } from '../../core/system/files';
import type { Home } from '../../core/system/home';

export const ROLES = ['supervisor', 'server', 'worker'] as const;
export type Role = (typeof ROLES)[number];

export function serviceFile(home: Home, name: string): string {
  return path.join(home.dir, 'service', name);
}

export const stateFile = (home: Home): string => serviceFile(home, 'service.json');

/** Whoever starts or stops the service holds this lock. Its modification time is when a command last needed it. */
export const controlLockFile = (home: Home): string => serviceFile(home, 'control.lock');

const MAX_BYTES = 4 * 1024 * 1024;

export const logFile = (home: Home, role: Role): string => serviceFile(home, `${role}.log`);

/** A full disk may refuse the supervisor's bookkeeping, and that must not end the supervisor. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function log(home: Home, message: string): void {
  const line = `${JSON.stringify({ ts: new Date().toISOString(), message })}\n`;
  attempt(() => fs.appendFileSync(logFile(home, 'supervisor'), line, { mode: 0o600 }));
}

/** Copies and truncates, since the parts keep their logs open. One older file is kept for each. */
export function trimLogs(home: Home): void {
  for (const file of ROLES.map((role) => logFile(home, role))) {
    if ((fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0) <= MAX_BYTES) continue;
    attempt(() => fs.copyFileSync(file, `${file}.1`));
    fs.truncateSync(file);
  }
}

/** The end of a log, less stack frames, which would crowd out the cause. */
export function lastLines(home: Home, role: Role): string[] {
  const lines = (readText(logFile(home, role)) ?? '').split('\n');
  const telling = lines.filter((line) => line.trim() && !/^\s+at /.test(line));
  return [...new Set(telling.slice(-12))].map((line) => line.slice(0, 400));
}
