import { readRunningMs, writeRunningMs } from './record/running-time';
import type { SessionRecord } from './record/session-record';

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
