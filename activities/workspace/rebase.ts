// Moving a task's work onto another commit: the tip after other lanes have landed, or after the user has moved it.
import { shortSha } from '../../store/format';
import { snapshotRef } from '../../store/git/refs';
import { replay, type Replayed } from '../../store/git/replay';
import type { Worktree } from '../../store/git/worktree';
import type { MaybeEvent } from '../../store/record/session-record';
import { type Work, WORKSPACE } from '../../store/record/state';
import { render } from '../prompts/render';
import { about, type TaskStep } from '../steps/step';
import { sentBack } from '../tools/tool';
import { type Pin, putBack } from './pins';
import { saveWork, told } from './snapshots';

export interface WorkStep extends TaskStep {
  work: Work;
  worktree: Worktree;
}

/** A claim stands only if the files on `onto` are the reviewed change, and nothing else. */
async function rebased(step: WorkStep, onto: string, { tree, conflicts }: Replayed): Promise<MaybeEvent[]> {
  const { session, task, work } = step;
  const { attempt } = task;
  const event = { type: 'task_rebased' as const, payload: { ...about(step), base: onto, tree, conflicts } };
  const news =
    conflicts.length > 0
      ? render('conflict', { files: conflicts })
      : render('branch-moved', { base: shortSha(onto) });
  if (!attempt?.claim || !work.base) return [event, told(task, news)];

  const repo = await session.repo();
  const reviewed =
    conflicts.length === 0 &&
    (await repo.has(work.base)) &&
    (await replay(repo, work.base, attempt.claim.tree, onto));
  if (reviewed && reviewed.tree === tree) return [event];
  const cause = work.worktree === WORKSPACE ? news : 'The files have changed since you submitted them.';
  const reason = conflicts.length > 0 ? news : `${cause} Look them over, and submit again.`;
  return [event, sentBack({ ...step, attempt, base: onto }, reason)];
}

/** For files that stand on `onto` already, as after a commit made among them. */
export async function adoptBase(step: WorkStep, onto: string): Promise<void> {
  const { session, task, worktree } = step;
  const { tree } = await worktree.snapshot(onto);
  const events = await rebased(step, onto, { tree, conflicts: [] });
  await (await session.repo()).setRef(snapshotRef(session.id, task.id), tree);
  session.append(...events);
}

/** Merges the files, which stand on `from`, with the commit `tip`. The work is then measured from `base`. */
export async function mergeOnto(step: WorkStep, from: string, tip: string, base = tip): Promise<void> {
  const { session, task, work, worktree } = step;
  const repo = await session.repo();
  const { tree: before } = await saveWork(session, task, worktree, from);
  const merged = await replay(repo, from, before, tip);
  const events = await rebased(step, base, merged);
  const pin: Pin = { worktree: work.worktree, base, tree: merged.tree, merged: before };
  await repo.setRef(snapshotRef(session.id, task.id), merged.tree);
  session.append({ type: 'worktree_pinned', payload: pin }, ...events);
  await putBack(session, worktree, pin);
}
