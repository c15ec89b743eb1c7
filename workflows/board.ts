import { setCurrentDetails, setHandler, upsertMemo, workflowInfo } from '@temporalio/workflow';
import type { StepResult } from '../activities';
import type { SessionFacts, SessionKey, TaskFacts, Totals } from '../core/session/record/facts';
import { detailsOf, memoOf, statusOf } from './display';
import { statusQuery } from './messages';
import { quickSteps } from './steps';

/** What the workflow knows of its session: the record's facts as last read, kept current by each step's result. */
export class Board {
  /** The record has changed in a way that calls for a fresh decision. */
  outdated = false;
  private known: SessionFacts | null = null;

  constructor(readonly id: string) {
    setHandler(statusQuery, () => statusOf(id, this.known), { description: 'State, tasks, spend and caps.' });
  }

  get facts(): SessionFacts {
    if (!this.known) throw new Error('The record has not been read.');
    return this.known;
  }

  get tasks(): TaskFacts[] {
    return this.facts.tasks;
  }

  key(): SessionKey {
    return { session: this.id, revision: this.facts.revision };
  }

  /** False if the session has been archived or reset. */
  async read(): Promise<boolean> {
    const facts = await quickSteps.readRecord(this.id);
    if (!facts) return false;
    this.known = facts;
    this.outdated = false;
    this.publish();
    return true;
  }

  note(totals: Totals | null): void {
    if (totals?.revision === this.facts.revision) Object.assign(this.facts, totals);
    else this.outdated = true;
  }

  noteTask(result: StepResult): TaskFacts {
    this.note(result.totals);
    const at = this.tasks.findIndex(({ id }) => id === result.id);
    const task = result.task ?? (this.tasks[at] as TaskFacts);
    this.tasks[at] = task;
    this.publish();
    return task;
  }

  /** The memo is an event in the history, so it follows tasks and stops, and not each call's cost. */
  private publish(): void {
    setCurrentDetails(detailsOf(this.facts));
    const now = memoOf(this.facts);
    const was = workflowInfo().memo ?? {};
    const isSame =
      (was.stop ?? null) === now.stop &&
      was.tasks_done === now.tasks_done &&
      was.tasks_total === now.tasks_total;
    if (!isSame) upsertMemo(now);
  }
}
