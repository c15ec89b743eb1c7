// A worktree's files as git trees: saving them, and putting them back.
import { isDiskFull } from '../../store/errors';
import { displacedRef, snapshotRef } from '../../store/git/refs';
import type { Worktree } from '../../store/git/worktree';
import type { SessionEvent } from '../../store/record/events';
import { type TaskState, WORKSPACE } from '../../store/record/state';
import type { LiveSession } from '../live/live-session';
import type { AttemptStep } from '../steps/step';

/** A file tool's call is in the record and can be made again, so a snapshot after each would be wasted. */
const MAX_EDITS_BETWEEN_SNAPSHOTS = 100;

/** Keeps the record able to rebuild the worktree. Files that git cannot take stop nothing until they are submitted. */
export async function saveIfDue({ session, task, work, worktree, base }: AttemptStep): Promise<void> {
  if (!work.unsaved && work.editsSince.length < MAX_EDITS_BETWEEN_SNAPSHOTS) return;
  await saveWork(session, task, worktree, base).catch((error: unknown) => {
    if (isDiskFull(error)) throw error;
  });
}

/** Saves the task's files as a tree that git will keep. */
export async function saveWork(
  session: LiveSession,
  task: TaskState,
  worktree: Worktree,
  base: string,
): Promise<{ tree: string; nestedRepos: string[] }> {
  const snapshot = await worktree.snapshot(base);
  if (snapshot.tree !== task.work?.snapshot)
    await (await session.repo()).setRef(snapshotRef(session.id, task.id), snapshot.tree);
  session.append({ type: 'snapshot', payload: { task_id: task.id, tree: snapshot.tree } });
  return snapshot;
}

export type Pin = SessionEvent<'worktree_pinned'>['payload'];

async function keepDisplaced(session: LiveSession, tree: string, base: string): Promise<void> {
  const repo = await session.repo();
  const ref = displacedRef(session.id);
  await session.registry.exclusive('displace', async () => {
    const parents = [(await repo.resolve(ref)) ?? base];
    const message = 'Files that were put back';
    await repo.setRef(ref, await repo.commitTree({ tree, parents, message, sign: false }));
  });
}

/**
 * Puts the files to the pinned tree, and returns the tree that they were. What that undoes is kept
 * under a ref, since the user may have been editing too.
 */
export async function putBack(session: LiveSession, worktree: Worktree, pin: Pin): Promise<string> {
  const { tree: found } = await worktree.snapshot(pin.base);
  if (found !== pin.tree) {
    if (found !== pin.merged) await keepDisplaced(session, found, pin.base);
    await worktree.restore(pin.base, pin.tree);
  }
  // A task's own worktree follows its base when its work is merged onto the session's tip.
  if (pin.worktree !== WORKSPACE && !pin.output) await worktree.setHead(pin.base, null);
  session.append({ type: 'worktree_released', payload: { worktree: pin.worktree } });
  return found;
}
