import {
  type ActivityOptions,
  setCurrentDetails,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { StepResult } from '../activities';
import type { Caps } from '../core/inputs/settings/model';
import type { SessionFacts, SessionKey, StepKey, TaskFacts, Totals } from '../core/session/record/facts';
import type { Stage } from '../core/session/record/position';
import { detailsOf, memoOf, statusOf } from './display';
import { statusQuery } from './messages';
import { record, steps } from './steps';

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

  /** Returns false if the session has been archived or reset. */
  async read(): Promise<boolean> {
    const facts = await record.readRecord(this.id);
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

  noteTask(facts: TaskFacts): void {
    this.tasks[this.tasks.findIndex(({ id }) => id === facts.id)] = facts;
    this.publish();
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

/** Thrown out of a task's phases when it has failed or must wait, or when the record calls for a fresh decision. */
export class TaskStopped extends Error {}

interface TaskStep<Args extends unknown[]> {
  executeWithOptions(options: ActivityOptions, args: [StepKey, ...Args]): Promise<StepResult>;
}

/** One task on the board. */
export class Task {
  constructor(
    private readonly board: Board,
    public facts: TaskFacts,
  ) {}

  get caps(): Caps {
    return this.board.facts.limits;
  }

  isAt(stage: Stage): boolean {
    return this.facts.stage === stage;
  }

  /**
   * Takes a step, and notes where that leaves the task. A worktree that is new, or was lost and rebuilt, is set up
   * instead. Either way a step may leave the task where it was, so each phase repeats its own until it is past it.
   */
  async take<Args extends unknown[]>(step: TaskStep<Args>, label: string, ...args: Args): Promise<void> {
    const { id, position, iteration, phase, skipRequested } = this.facts;
    const key = { ...this.board.key(), task: id, position };
    const options = (what: string): ActivityOptions => ({
      summary: `${id} · iteration ${iteration} · ${what}`,
    });
    const { task, totals } = await (phase === 'setup' && !skipRequested
      ? steps.setUp.executeWithOptions(options('setup'), [key])
      : step.executeWithOptions(options(label), [key, ...args]));
    this.board.note(totals);
    if (task) this.board.noteTask((this.facts = task));
    if (!task || task.stop || this.board.outdated) throw new TaskStopped();
  }
}
