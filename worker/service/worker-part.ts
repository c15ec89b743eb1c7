import type { ChildProcess } from 'node:child_process';
import type { Home } from '../../core/system/home';
import { Part } from './part';

interface WorkerEvents {
  changed(): void;
  /** A session is running. */
  busy(): void;
  polling(): void;
}

export class WorkerPart extends Part {
  private address: string | undefined;

  constructor(
    home: Home,
    private readonly entry: string,
    private readonly events: WorkerEvents,
  ) {
    super(home, 'worker', events.changed);
  }

  /** Starts the worker, or replaces it if the server has had to move. */
  async workFor(address: string): Promise<void> {
    const before = this.address;
    this.address = address;
    if (before === undefined) return this.keepAlive();
    if (before === address) return;
    this.report('starting');
    await this.restart();
  }

  /** A worker that is not polling yet has nothing in flight to mend. */
  serverRestarted(): void {
    if (this.health === 'ready') this.child?.send('server-restarted', () => {});
  }

  protected launch(): ChildProcess {
    const env = { ...process.env, NODE_EXTRA_CA_CERTS: process.env.WORKER_CA_CERTS };
    const child = this.spawn([process.execPath, this.entry, String(this.address)], env, 'ipc');
    return child.on('message', (message) => {
      if (message === 'busy') this.events.busy();
      if (message !== 'ready' || child !== this.child) return;
      this.report('ready');
      this.events.polling();
    });
  }
}
