import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/system/errors';
import type { Env, Home } from '../../core/system/home';
import { attempt, log, logFile } from './files';
import { endProcess, recordPid, signal } from './processes';
import type { Health } from './state';

/** An exit of its own accord this soon after its start is a crash. A kill from outside never is. */
const CRASH_WITHIN_MS = 10_000;
const CRASHES_IN_A_LOOP = 3;
const MAX_BACKOFF_MS = 5_000;

/** Holds the program back until its pid is on record, so no kill of the supervisor leaves an unknown orphan. */
const GATE = ['-c', 'read -r go && exec "$@" </dev/null', 'tilth'];

/** A process that is kept alive: the server or the worker. */
export abstract class Part {
  health: Health = 'starting';
  /** The id of the latest process, alive or not. */
  pid: number | undefined;
  protected child: ChildProcess | undefined;
  private readonly stopping = new AbortController();
  private crashes = 0;

  constructor(
    protected readonly home: Home,
    private readonly role: 'server' | 'worker',
    private readonly changed: () => void,
  ) {}

  /** Starts one process, through `spawn`. */
  protected abstract launch(): Promise<ChildProcess> | ChildProcess;

  async keepAlive(): Promise<void> {
    const { signal: stopped } = this.stopping;
    while (!stopped.aborted) {
      const began = performance.now();
      const { killed, how } = await this.runOnce();
      log(this.home, `The ${this.role} ended: ${how}`);
      this.crashes = !killed && performance.now() - began < CRASH_WITHIN_MS ? this.crashes + 1 : 0;
      const excess = this.crashes - CRASHES_IN_A_LOOP;
      this.report(excess < 0 ? 'starting' : 'failing');
      if (excess >= 0) await sleep(Math.min(250 * 2 ** excess, MAX_BACKOFF_MS));
    }
  }

  /** Ends the current process. Another takes its place. */
  async restart(): Promise<void> {
    if (this.child?.pid) await endProcess(this.role, this.child.pid);
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.restart();
  }

  protected report(health: Health): void {
    this.health = health;
    this.changed();
  }

  /** The log is the child's own file, and not a pipe, so that the child can outlive the supervisor. */
  protected spawn(command: string[], env: Env, channel: 'stdout' | 'ipc'): ChildProcess {
    this.stopping.signal.throwIfAborted();
    const logFd = attempt(() => fs.openSync(logFile(this.home, this.role), 'a', 0o600));
    const out = logFd ?? 'ignore';
    const child = spawn('/bin/sh', [...GATE, ...command], {
      env,
      detached: true,
      stdio: channel === 'ipc' ? ['pipe', out, out, 'ipc'] : ['pipe', 'pipe', out],
    });
    if (logFd !== undefined) fs.closeSync(logFd);
    const { pid } = child;
    if (pid === undefined) return child;

    attempt(() => recordPid(this.home, this.role, pid));
    child.stdin?.on('error', () => {}).end('go\n');
    this.child = child;
    this.pid = pid;
    log(this.home, `The ${this.role} started as process ${pid}`);
    this.changed();
    return child;
  }

  private async runOnce(): Promise<{ killed: boolean; how: string }> {
    try {
      const child = await this.launch();
      const [code, cause] = (await once(child, 'exit')) as [number | null, string | null];
      if (child.pid) signal(-child.pid, 'SIGKILL');
      return { killed: cause === 'SIGKILL' || cause === 'SIGTERM', how: cause ?? `exit code ${code}` };
    } catch (error) {
      return { killed: false, how: messageOf(error) };
    } finally {
      this.child = undefined;
    }
  }
}
