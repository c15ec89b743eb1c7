// Saving a task's files as a git tree, so that a lost worktree can be rebuilt.
import { digest } from '../../store/digest';
import { isDiskFull } from '../../store/errors';
import { listed } from '../../store/format';
import { snapshotRef } from '../../store/git/refs';
import { isRefusal } from '../../store/git/run';
import { MAX_FILE_MEGABYTES, type Snapshot } from '../../store/git/snapshot';
import type { Worktree } from '../../store/git/worktree';
import type { MaybeEvent } from '../../store/record/session-record';
import type { TaskState } from '../../store/record/state';
import type { LiveSession } from '../live/live-session';
import { render } from '../prompts/render';
import type { AttemptStep } from '../steps/step';

/** A file tool's call is in the record and can be made again, so a snapshot after each would be wasted. */
const MAX_EDITS_BETWEEN_SNAPSHOTS = 100;

/** Keeps the record able to rebuild the worktree. Files that git cannot take stop nothing until they are submitted. */
export async function saveIfDue({ session, task, work, worktree, base }: AttemptStep): Promise<void> {
  if (!work.unsaved && work.editsSince.length < MAX_EDITS_BETWEEN_SNAPSHOTS) return;
  await saveWork(session, task, worktree, base).catch((error: unknown) => {
    if (isDiskFull(error)) throw error;
    if (isRefusal(error)) session.append(told(task, render('unsaved', { why: error.message })));
  });
}

/** Saves the task's files as a tree that git will keep, and tells the worker, once, of those that are left out. */
export async function saveWork(
  session: LiveSession,
  task: TaskState,
  worktree: Worktree,
  base: string,
): Promise<Snapshot> {
  const snapshot = await worktree.snapshot(base);
  const { tree, oversized } = snapshot;
  const unignored = [...snapshot.copies, ...snapshot.leftovers];
  if (tree !== task.work?.snapshot)
    await (await session.repo()).setRef(snapshotRef(session.id, task.id), tree);
  const view = { oversized: listed(oversized), unignored: listed(unignored), megabytes: MAX_FILE_MEGABYTES };
  session.append(
    { type: 'snapshot', payload: { task_id: task.id, tree } },
    oversized.length + unignored.length > 0 && told(task, render('left-out', view)),
  );
  return snapshot;
}

/** A note for the worker's next call. One conversation is not told the same twice. */
export function told({ id, attempt, attempts, iteration }: TaskState, content: string): MaybeEvent {
  const step = `${id}/${attempts}/${digest(content, 12)}`;
  return attempt && { type: 'worker_told', payload: { step, task_id: id, iter: iteration, content } };
}
