import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../store/errors';
import { duration } from '../../store/format';
import { readLaunch } from '../../store/launch';
import { isSessionId, sessionDir } from '../../store/record/catalog';
import type { SessionEvent } from '../../store/record/events';
import { SessionPaths } from '../../store/record/paths';
import { shouldRun } from '../../store/record/state';
import type { Dependencies } from '../dependencies';
import { stopSession } from '../steps/stop';
import { LiveSession } from './live-session';

const TICK_MS = 100;
const PROJECT_EVERY_TICKS = 20;
/** Between two steps a session is idle for a moment, and that is running time too. */
const BETWEEN_STEPS_MS = 1000;
const FORGET_AFTER_MS = 10_000;
const LOGGED = new Set([
  'session_resume',
  'context_reset',
  'commit',
  'task_failed',
  'task_skipped',
  'task_held',
  'stop',
]);

/** The sessions that this worker has in hand. It watches their records, so a pause or a cap holds without the server. */
export class Sessions {
  private readonly live = new Map<string, LiveSession>();
  private readonly draining = new AbortController();
  private ticks = 0;

  constructor(readonly deps: Dependencies) {
    setInterval(() => this.tick(), TICK_MS).unref();
  }

  /** The session with its record read to the end. Null if there is no such record. */
  open(id: string, dir?: string): LiveSession | null {
    const held = this.live.get(id);
    if (!held) return isSessionId(id) ? this.load(id, dir) : null;
    if (!held.record.exists) return null;
    held.record.refresh();
    return held;
  }

  get all(): LiveSession[] {
    return [...this.live.values()];
  }

  get busy(): boolean {
    return this.all.some(
      (session) => session.registry.idleMs === 0 || (shouldRun(session.state) && !session.gone),
    );
  }

  /** Lets the steps in flight finish for up to `graceMs`, and cuts the rest. */
  async drain(graceMs: number): Promise<void> {
    this.draining.abort();
    const ended = (): Promise<unknown> => Promise.all(this.all.map(({ registry }) => registry.ended('all')));
    await Promise.race([ended(), sleep(graceMs, undefined, { ref: false })]);
    for (const { registry } of this.all) registry.cut(true);
    await ended();
  }

  private load(id: string, known?: string): LiveSession | null {
    const { home, log, openRecord } = this.deps;
    const dir = known ?? readLaunch(home, id)?.dir ?? sessionDir(home, id);
    if (!fs.existsSync(new SessionPaths(dir).events)) return null;
    const record = openRecord(dir, ({ type, payload }: SessionEvent) => {
      if (this.live.has(id) && LOGGED.has(type))
        log(type, { session: id, task: payload.task_id, reason: payload.reason });
    });
    const session = new LiveSession(record, this.deps, this.draining.signal);
    if (shouldRun(record.state) && session.clock.runningMs > 0)
      session.append({ type: 'recovered', payload: {} });
    // A kill may have come between an append and the files that follow from it.
    if (!session.gone) record.project();
    this.live.set(id, session);
    return session;
  }

  private tick(): void {
    this.ticks++;
    for (const session of this.all) {
      const failed = (error: unknown): void =>
        this.deps.log('tick_failed', { session: session.id, error: messageOf(error) });
      this.watch(session).catch(failed);
    }
  }

  private async watch(session: LiveSession): Promise<void> {
    const { record, registry, clock, state } = session;
    if (record.exists) record.refresh();
    registry.cut();
    if (session.gone || !shouldRun(state)) {
      clock.tick(false);
      if (registry.idleMs > FORGET_AFTER_MS) this.live.delete(session.id);
      return;
    }
    clock.tick(registry.idleMs < BETWEEN_STEPS_MS);
    if (clock.isUp && !state.halt) {
      const { minutes } = state.terms.limits;
      session.halt({
        reason: 'wall_clock',
        detail: `It ran for ${duration(clock.runningMs)}, which is its cap. A resume starts the clock again.`,
        next: `tilth resume ${session.id} --minutes ${Math.ceil(minutes * 2)}`,
      });
    }
    if (this.ticks % PROJECT_EVERY_TICKS === 0 && registry.idleMs < TICK_MS * PROJECT_EVERY_TICKS)
      record.project();
    if (state.halt && registry.idleMs > 0) await stopSession(session, () => state.halt);
  }
}
