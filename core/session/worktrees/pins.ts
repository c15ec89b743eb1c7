// Before a check, a setup or a merge changes a worktree, the record pins the tree that its files must end as.
import { operationUnderWay } from '../../git/admin-dir';
import { ABSENT, pathsOf, treeChanges } from '../../git/listings';
import { displacedRef } from '../../git/refs';
import type { Snapshot } from '../../git/snapshot';
import type { Worktree } from '../../git/worktree';
import { digest } from '../../text/digest';
import { listed } from '../../text/format';
import type { LiveSession } from '../live-session';
import type { SessionEvent } from '../record/events';
import type { MaybeEvent } from '../record/session-record';
import { keepDisplaced, moveHead, rescueUnsaved } from './keep';

export type Pin = SessionEvent<'worktree_pinned'>['payload'];

const released = ({ worktree }: Pin): MaybeEvent => ({ type: 'worktree_released', payload: { worktree } });
const notice = (text: string): MaybeEvent => ({
  type: 'notice',
  payload: { step: `pin/${digest(text)}`, text },
});

/** Runs a command that may change the files. Nothing else takes the pin for one that a crash left. */
export async function whilePinned<T>(
  session: LiveSession,
  worktree: Worktree,
  wanted: Pin,
  work: (pin: Pin) => Promise<T>,
): Promise<T> {
  const pin = { ...wanted, head: (await worktree.head())?.commit };
  session.pinning.add(pin.worktree);
  try {
    session.append({ type: 'worktree_pinned', payload: pin });
    return await work(pin);
  } finally {
    session.pinning.delete(pin.worktree);
  }
}

/** If the user has committed, reset or begun a merge since the pin, putting the files back would undo that. */
async function isOvertaken(worktree: Worktree, { head }: Pin): Promise<boolean> {
  return !!head && (operationUnderWay(worktree.gitDir) !== null || (await worktree.head())?.commit !== head);
}

/** Puts the files to the pinned tree. What that undoes is kept, since the user may have been editing too. */
async function restorePinned(
  session: LiveSession,
  worktree: Worktree,
  pin: Pin,
  found: Snapshot,
): Promise<void> {
  if (found.tree === pin.tree && found.oversized.length === 0) return;
  if (found.tree !== pin.merged && found.tree !== pin.tree)
    await keepDisplaced(session, found.tree, pin.base);
  await rescueUnsaved(session, worktree, pin.base, found);
  await worktree.restore(pin.base, pin.tree);
}

/** Puts the files to the pinned tree, and after a merge HEAD to its base. */
export async function putBack(session: LiveSession, worktree: Worktree, pin: Pin): Promise<void> {
  await restorePinned(session, worktree, pin, await worktree.snapshot(pin.base));
  if (pin.merged) await moveHead(session, worktree, pin.base);
  session.append(released(pin));
}

function undoneNotice(session: LiveSession, files: string[], during: string): MaybeEvent {
  const kept = `They are kept under ${displacedRef(session.id)}.`;
  return files.length > 0 && notice(`Changes to ${listed(files)} during ${during} were undone. ${kept}`);
}

/**
 * Removes what a check left. If the files that it was to judge changed meanwhile, returns a sentence that says how.
 * New files, such as a coverage report, are no fault.
 */
export async function putBackAfterCheck(
  session: LiveSession,
  worktree: Worktree,
  pin: Pin,
): Promise<string | null> {
  await worktree.leaveOutRewritten(pin.tree);
  const found = await worktree.snapshot(pin.base);
  if (found.tree !== pin.tree && (await isOvertaken(worktree, pin))) {
    session.append(released(pin));
    return 'Someone used git in the worktree while it ran, so it did not judge the files as they are now.';
  }
  await restorePinned(session, worktree, pin, found);
  const changes = found.tree === pin.tree ? [] : await treeChanges(worktree.repo.place, pin.tree, found.tree);
  const rewritten = pathsOf(changes.filter(({ before }) => before.mode !== ABSENT));
  session.append(undoneNotice(session, rewritten, 'a check'), released(pin));
  if (rewritten.length === 0) return null;
  return `It changed ${listed(rewritten)}, so it did not judge the files as they would be committed. They were put back.`;
}

/** Setup's new files stay, out of every snapshot. Its changes to the project's own files are undone. */
export async function putBackAfterSetup(session: LiveSession, worktree: Worktree, pin: Pin): Promise<void> {
  const { tree: found } = await worktree.snapshot(pin.base);
  // A file that the user made meanwhile cannot be told from one of setup's.
  if (found !== pin.tree) await keepDisplaced(session, found, pin.base);
  await worktree.leaveOutNew(pin.tree);
  const undone =
    found === pin.tree || (await isOvertaken(worktree, pin)) ? [] : await worktree.revertFiles(pin.tree);
  const { leftovers } = await worktree.snapshot((await worktree.head())?.commit ?? pin.base);
  const text = `Setup left ${listed(leftovers)}, which git does not ignore. That stays out of the commits unless it is written again.`;
  session.append(leftovers.length > 0 && notice(text), undoneNotice(session, undone, 'setup'), released(pin));
}

/** Finishes what a crash left undone after a pin. */
export async function releasePin(session: LiveSession, worktree: Worktree, pin: Pin): Promise<void> {
  // Meanwhile `git gc` may have pruned a tree that no task had saved. The files are then its only copy.
  if (!(await worktree.repo.has(pin.tree))) return session.append(released(pin));
  await (pin.setup ? putBackAfterSetup : pin.merged ? putBack : putBackAfterCheck)(session, worktree, pin);
}
