// Saving a task's files as a git tree, so that a lost worktree can be rebuilt.
import { snapshotRef } from '../../git/refs';
import { isRefusal } from '../../git/run';
import { MAX_FILE_MEGABYTES, type Snapshot } from '../../git/snapshot';
import type { Worktree } from '../../git/worktree';
import { isDiskFull } from '../../system/errors';
import { listed } from '../../text/format';
import type { LiveSession } from '../live-session';
import type { TaskState } from '../record/state';
import type { AttemptStep } from '../step';
import { noteEvent, renderMessage } from '../tool-calls';

/** A file tool's call is in the record and can be made again, so a snapshot after each would be wasted. */
const MAX_EDITS_BETWEEN_SNAPSHOTS = 100;

/** Keeps the record able to rebuild the worktree. Files that git cannot take stop nothing until they are submitted. */
export async function saveIfDue({ session, task, work, worktree, base }: AttemptStep): Promise<void> {
  if (!work.unsaved && work.editsSince.length < MAX_EDITS_BETWEEN_SNAPSHOTS) return;
  await saveWork(session, task, worktree, base).catch((error: unknown) => {
    if (isDiskFull(error)) throw error;
    if (isRefusal(error)) session.append(noteEvent(task, renderMessage('unsaved', { why: error.message })));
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
  await (await session.repo()).extendChain(snapshotRef(session.id, task.id), tree);
  const view = { oversized: listed(oversized), unignored: listed(unignored), megabytes: MAX_FILE_MEGABYTES };
  session.append(
    { type: 'snapshot', payload: { task_id: task.id, tree } },
    oversized.length + unignored.length > 0 && noteEvent(task, renderMessage('left-out', view)),
  );
  return snapshot;
}
