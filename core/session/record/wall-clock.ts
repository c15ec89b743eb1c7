// How long the current run has been at work. That changes every second, so it is kept beside the log and not in it.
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

/** The file is written in place at a fixed size, so it needs no room on a full disk. */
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

/** A longer gap between ticks is the machine asleep. */
const LONGEST_TICK_MS = 2000;
const SAVE_EVERY_MS = 500;

/** Counts a run's time at work. It lives in the worker, so downtime is never counted and the cap holds without a server. */
export class WallClock {
  private run: number;
  private ms: number;
  private savedMs = -Infinity;
  private lastTick = performance.now();

  constructor(private readonly record: SessionRecord) {
    this.run = record.state.run;
    this.ms = readRunningMs(record);
  }

  get runningMs(): number {
    return this.run === this.record.state.run ? this.ms : 0;
  }

  get isUp(): boolean {
    return this.runningMs >= this.record.state.terms.limits.minutes * 60_000;
  }

  tick(atWork: boolean): void {
    const now = performance.now();
    const passed = Math.min(now - this.lastTick, LONGEST_TICK_MS);
    this.lastTick = now;
    if (!atWork) return;
    this.ms = this.runningMs + passed;
    this.run = this.record.state.run;
    if (Math.abs(this.ms - this.savedMs) < SAVE_EVERY_MS) return;
    this.savedMs = this.ms;
    writeRunningMs(this.record, this.ms);
  }
}
