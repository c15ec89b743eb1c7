import { CancellationScope, condition, continueAsNew } from '@temporalio/workflow';
import { Board } from './board';
import { Inbox } from './inbox';
import { historyIsLong, historyIsWorthShedding, until } from './interruption';
import { startable } from './schedule';
import { steps } from './steps';
import { runTask } from './task';

/**
 * A session, from its first task to its Proof.
 *
 * The record holds every fact, and a step that is asked for twice is done once. So whatever happens
 * (a signal, a new worker, a long history), the answer is the same: let go of the steps in flight,
 * read the record, and go on from what it says.
 */
export async function session(id: string): Promise<void> {
  const board = new Board(id);
  const inbox = new Inbox(id);
  const disturbed = (): boolean => inbox.hasMail || board.outdated || historyIsLong();

  // To cancel is to pause, which the inbox sees to.
  await CancellationScope.nonCancellable(async () => {
    for (;;) {
      const sheds = inbox.nudged && historyIsWorthShedding();
      await inbox.deliver();
      if (sheds || historyIsLong() || inbox.cancelled) await continueAsNew<typeof session>(id);
      const open = await board.read();
      if (inbox.hasMail) continue;
      if (!open || (board.facts.stop === 'all_done' && board.facts.notified)) return;
      await until(disturbed, () => (board.facts.stop ? rest(board) : work(board)));
    }
  });
}

async function work(board: Board): Promise<void> {
  if (board.facts.halted) return steps.stop(board.key());

  board.note(await steps.prepare(board.key()));
  await runTasks(board);
  if (board.outdated) return;

  const stuck = board.tasks.find((task) => task.stop);
  await (stuck ? steps.stop(board.key(), stuck.id) : steps.conclude(board.key()));
}

/** Runs each task as soon as it may, until none can go on. */
async function runTasks(board: Board): Promise<void> {
  const lanes = new Map<string, Promise<string>>();
  while (!board.outdated) {
    for (const task of startable(board.tasks, new Set(lanes.keys()), board.facts.limits.parallel)) {
      lanes.set(
        task.id,
        runTask(board, task).then(() => task.id),
      );
    }
    if (lanes.size === 0) return;
    lanes.delete(await Promise.race(lanes.values()));
  }
}

/** A stopped session still carries out a skip, tells the user once, and waits. */
async function rest(board: Board): Promise<void> {
  for (const task of board.tasks.filter(({ next }) => next === 'skip')) await runTask(board, task);
  if (!board.facts.notified) return steps.notify(board.key());
  await condition(() => false);
}
