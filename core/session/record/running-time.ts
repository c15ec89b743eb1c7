// How long the current run has been at work. It changes every second, so it is kept beside the log and not in it.
import fs from 'node:fs';
import { z } from 'zod';
import { readJson } from '../../system/files';
import type { SessionRecord } from './session-record';

const Clock = z.object({ run: z.number(), ms: z.number() });

export function readRunningMs({ paths, state }: SessionRecord): number {
  if (state.stop?.runningMs != null) return state.stop.runningMs;
  try {
    const clock = readJson(paths.file('clock.json'), Clock);
    return clock?.run === state.run ? clock.ms : 0;
  } catch {
    return 0;
  }
}

/** Written in place at a fixed size, so it needs no room on a full disk. */
export function writeRunningMs({ paths, state }: SessionRecord, ms: number): void {
  const text = JSON.stringify({ run: state.run, ms: Math.round(ms) }).padEnd(48);
  const { O_CREAT, O_WRONLY } = fs.constants;
  const fd = fs.openSync(paths.file('clock.json'), O_CREAT | O_WRONLY, 0o600);
  try {
    fs.writeSync(fd, text);
  } finally {
    fs.closeSync(fd);
  }
}
