// Before a check, a setup or a merge changes a worktree, the record pins the tree that its files must end as.
import { digest } from '../../store/digest';
import { listed } from '../../store/format';
import { displacedRef } from '../../store/git/refs';
import type { Worktree } from '../../store/git/worktree';
import type { SessionEvent } from '../../store/record/events';
import type { MaybeEvent } from '../../store/record/session-record';
import type { LiveSession } from '../live/live-session';
import { keepDisplaced, moveHead, rescueUnsaved } from './keep';

export type Pin = SessionEvent<'worktree_pinned'>['payload'];

/**
 * Puts the files to the pinned tree, and returns the tree that they were. What that undoes is kept,
 * since the user may have been editing too.
 */
export async function putBack(session: LiveSession, worktree: Worktree, pin: Pin): Promise<string> {
  const snapshot = await worktree.snapshot(pin.base);
  const found = snapshot.tree;
  if (found !== pin.tree || snapshot.oversized.length > 0) {
    if (found !== pin.merged && found !== pin.tree) await keepDisplaced(session, found, pin.base);
    await rescueUnsaved(session, pin.worktree, worktree, pin.base, snapshot);
    await worktree.restore(pin.base, pin.tree);
  }
  if (pin.merged) await moveHead(session, pin.worktree, worktree, pin.base);
  session.append(released(pin));
  return found;
}

/** Setup's new files stay, out of every snapshot. Its changes to the project's own files are undone. */
export async function putBackAfterSetup(session: LiveSession, worktree: Worktree, pin: Pin): Promise<void> {
  await worktree.leaveOutNew(pin.tree);
  const { tree, unignored } = await worktree.snapshot(pin.base);
  const changed = tree === pin.tree ? [] : await (await session.repo()).changedPaths(pin.tree, tree);
  if (changed.length > 0) {
    await keepDisplaced(session, tree, pin.base);
    await worktree.revertFiles(pin.tree);
  }
  const notice = (text: string): MaybeEvent => ({ type: 'notice', payload: { step: digest(text), text } });
  session.append(
    unignored.length > 0 &&
      notice(
        `Setup left ${listed(unignored)}, which git does not ignore. That stays out of the commits unless a task changes it.`,
      ),
    changed.length > 0 &&
      notice(
        `Setup changed ${listed(changed)}. That was undone, and is kept under ${displacedRef(session.id)}.`,
      ),
    released(pin),
  );
}

/** Finishes what a crash left undone after a pin. */
export async function releasePin(session: LiveSession, worktree: Worktree, pin: Pin): Promise<void> {
  // Meanwhile `git gc` may have pruned a tree that no task had saved. The files are then its only copy.
  if (!(await (await session.repo()).has(pin.tree))) return session.append(released(pin));
  await (pin.setup ? putBackAfterSetup : putBack)(session, worktree, pin);
}

const released = ({ worktree }: Pin): MaybeEvent => ({ type: 'worktree_released', payload: { worktree } });
