import {
  CancellationScope,
  log,
  setDefaultSignalHandler,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Signal } from '../activities/signals';
import { pauseSignal, resumeSignal, setCapsSignal, skipSignal, syncSignal } from './messages';
import { record } from './steps';

/** Takes a session's signals, and has each written to the record, where it takes effect. */
export class Inbox {
  /** Temporal takes one cancellation per run, so the next needs a new run. */
  cancelled = false;
  /** The CLI has written to the record, or the worker is new. */
  private syncDue = false;
  private readonly waiting: Signal[] = [];
  private received = 0;

  constructor(private readonly session: string) {
    const take = (name: Signal['name'], argument?: unknown): void => {
      // The name is the same in a replay, so no signal is recorded twice.
      const step = `signal/${workflowInfo().runStartTime.getTime()}/${++this.received}`;
      this.waiting.push({ name, argument, step });
    };
    setHandler(pauseSignal, () => take('pause'), { description: 'Stop now, resumably.' });
    setHandler(resumeSignal, () => take('resume'), { description: 'Go on, as `tilth resume` does.' });
    setHandler(setCapsSignal, (caps) => take('setCaps', caps), { description: 'Change caps: {"usd": 20}' });
    setHandler(skipSignal, (task) => take('skip', task), { description: 'Leave a task out: "T-002"' });
    setHandler(syncSignal, () => void (this.syncDue = true), { description: 'Read the record again.' });
    setDefaultSignalHandler((name) => log.warn('Ignored an unknown signal', { name }));
    CancellationScope.current().cancelRequested.catch(() => {
      this.cancelled = true;
      take('pause');
    });
  }

  get hasMail(): boolean {
    return this.syncDue || this.waiting.length > 0;
  }

  async deliver(): Promise<void> {
    for (let signal = this.waiting.shift(); signal; signal = this.waiting.shift()) {
      await record.applySignal.executeWithOptions({ summary: signal.name }, [this.session, signal]);
    }
    this.syncDue = false;
  }
}
