// Moving a task's work onto another commit: the tip after other lanes have landed, or after the user has moved it.
import { snapshotRef } from '../../git/refs';
import type { LoggedCommit, Repo } from '../../git/repo';
import type { Worktree } from '../../git/worktree';
import { listed, shortSha } from '../../text/format';
import type { MaybeEvent } from '../record/session-record';
import { type Work, WORKSPACE } from '../record/state';
import { type TaskStep, traceFields } from '../step';
import { noteEvent, renderMessage, sendBackEvent } from '../tool-calls';
import { type Pin, putBack } from './pins';
import { saveWork } from './snapshots';

const FILES_NAMED = 20;

export interface WorkStep extends TaskStep {
  work: Work;
  worktree: Worktree;
}

interface Replayed {
  /** With conflicts, it holds their markers. */
  tree: string;
  conflicts: string[];
}

/** Applies the change from the commit `base` to `tree`, and nothing else, on `onto`. */
async function replay(repo: Repo, base: string, tree: string, onto: string): Promise<Replayed> {
  const onBase = (files: string): Promise<string> =>
    repo.commitTree({ tree: files, parents: [base], message: 'Replay', sign: false });
  // If `onto` has dropped `base`, a merge would start from an older commit and bring back what was dropped.
  const ours = (await repo.isAncestor(base, onto)) ? onto : await onBase(await repo.treeOf(onto));
  return repo.merge(ours, await onBase(tree));
}

/** The same commit, with its author and message, on `onto`. Null if it conflicts there. */
export async function cherryPick(
  repo: Repo,
  { commit, parents }: LoggedCommit,
  onto: string,
): Promise<string | null> {
  const [parent = commit, ...merged] = parents;
  const { tree, conflicts } = await replay(repo, parent, await repo.treeOf(commit), onto);
  if (conflicts.length > 0) return null;
  const format = '--format=%an%x00%ae%x00%aI%x00%B';
  const shown = await repo.git(['rev-list', '--max-count=1', '--no-commit-header', format, commit, '--']);
  const [name = '', email = '', date = '', message = ''] = shown.split('\0');
  return repo.commitTree({ tree, parents: [onto, ...merged], message, author: { name, email, date } });
}

/** The user's commit may hold some of the worker's own changes, which no diff will show from now on. */
async function rebasedEvents(
  step: WorkStep,
  base: string,
  { tree, conflicts }: Replayed,
): Promise<MaybeEvent[]> {
  const { session, task, work } = step;
  const repo = await session.repo();
  const isUsers =
    work.worktree === WORKSPACE && !!work.base && work.base !== base && (await repo.has(work.base));
  const files = isUsers && work.base ? listed(await repo.changedPaths(work.base, base), FILES_NAMED) : '';
  const text = `${task.id} now builds on ${shortSha(base)}, where you left the branch. No review covers what that changes: ${files}.`;
  return [
    {
      type: 'task_rebased',
      payload: { ...traceFields(step), base, tree, conflicts, changed_by_user: files || undefined },
    },
    !!files && { type: 'notice', payload: { text } },
  ];
}

/** A submission stands only if the files on `onto` are the reviewed change, and nothing else. */
async function rebased(step: WorkStep, onto: string, files: Replayed): Promise<MaybeEvent[]> {
  const { session, task, work } = step;
  const { attempt } = task;
  const { tree, conflicts } = files;
  const events = await rebasedEvents(step, onto, files);
  const news =
    conflicts.length > 0
      ? renderMessage('conflict', { files: conflicts })
      : renderMessage('branch-moved', { base: shortSha(onto) });
  if (!attempt?.submission || !work.base) return [...events, noteEvent(task, news)];

  const repo = await session.repo();
  const reviewed =
    conflicts.length === 0 &&
    (await repo.has(work.base)) &&
    (await replay(repo, work.base, attempt.submission.tree, onto));
  if (reviewed && reviewed.tree === tree) return events;
  const cause = work.worktree === WORKSPACE ? news : 'The files have changed since you submitted them.';
  const reason = conflicts.length > 0 ? news : `${cause} Look them over, and submit again.`;
  return [...events, sendBackEvent({ ...step, attempt, base: onto }, reason)];
}

/** For files that stand on `onto` already, as after a commit made among them. */
export async function adoptBase(step: WorkStep, onto: string): Promise<void> {
  const { session, task, worktree } = step;
  const { tree } = await worktree.snapshot(onto);
  const events = await rebased(step, onto, { tree, conflicts: [] });
  await (await session.repo()).extendChain(snapshotRef(session.id, task.id), tree);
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
  await repo.extendChain(snapshotRef(session.id, task.id), merged.tree);
  session.append({ type: 'worktree_pinned', payload: pin }, ...events);
  await putBack(session, worktree, pin);
}
