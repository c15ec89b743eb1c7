// Makes the accepted tree one commit on the session's branch. Only then is the task done.
import { snapshotRef } from '../../store/git/refs';
import { stepOf } from '../../store/record/position';
import { type Claim, WORKSPACE } from '../../store/record/state';
import { headRef } from '../../store/source';
import type { LiveSession } from '../live/live-session';
import { render } from '../prompts/render';
import { sentBack } from '../tools/tool';
import { branchTip } from '../workspace/branch';
import { putBack } from '../workspace/snapshots';
import { clearAway, openWorktree } from '../workspace/worktrees';
import { passChecks } from './check';
import { about, type AttemptStep } from './step';

/** The commit is in the record before any ref moves, so a retry lands that one and makes no other. */
async function prepareCommit(step: AttemptStep, claim: Claim, parent: string): Promise<string> {
  if (claim.prepared?.parent === parent) return claim.prepared.sha;
  const { session, task, attempt } = step;
  const message = `${task.id}: ${attempt.task.title}`;
  const sha = await (await session.repo()).commitTree({ tree: claim.tree, parents: [parent], message });
  session.append({
    type: 'commit_prepared',
    payload: { step: stepOf(task, parent), ...about(step), sha, parent },
  });
  return sha;
}

function markDone(step: AttemptStep, claim: Claim, sha: string): void {
  const common = { step: stepOf(step.task), ...about(step) };
  step.session.append(
    { type: 'task_done', payload: { ...common, summary: claim.case.summary } },
    { type: 'commit', payload: { ...common, sha } },
  );
}

async function landFromWorkspace(step: AttemptStep, claim: Claim): Promise<void> {
  const sha = await prepareCommit(step, claim, step.base);
  await step.worktree.setHead(sha, step.session.state.branch);
  markDone(step, claim, sha);
}

/** Moves the task's work, and its worktree, onto `tip`. False if that left conflicts for the worker. */
async function rebase(step: AttemptStep, claim: Claim, tip: string): Promise<boolean> {
  const { session, task, work, base } = step;
  const repo = await session.repo();
  const ours = await repo.commitTree({ tree: claim.tree, parents: [base], message: task.id, sign: false });
  const { tree, conflicts } = await repo.merge(tip, ours);
  await repo.setRef(snapshotRef(session.id, task.id), tree);
  session.append(
    { type: 'worktree_pinned', payload: { worktree: work.worktree, base: tip, tree, merged: claim.tree } },
    { type: 'task_rebased', payload: { ...about(step), base: tip, tree, conflicts } },
    conflicts.length > 0 && sentBack(step, render('conflict', { files: conflicts })),
  );
  await openWorktree(session, work.worktree);
  return conflicts.length === 0;
}

/** Puts the workspace to `commit` from any state. What stood in the way is kept under a ref. */
async function resetWorkspace(session: LiveSession, commit: string): Promise<void> {
  const workspace = await openWorktree(session, WORKSPACE);
  const tree = await (await session.repo()).treeOf(commit);
  await putBack(session, workspace, { worktree: WORKSPACE, base: commit, tree });
  await workspace.setHead(commit, session.state.branch);
}

async function landFromOwnWorktree(step: AttemptStep, claim: Claim): Promise<void> {
  const { session } = step;
  const { state } = session;
  const repo = await session.repo();
  const tip = await branchTip(session);
  const landingWasCut = [...state.tasks.values()].some(({ attempt }) => attempt?.claim?.prepared);
  if (landingWasCut) await resetWorkspace(session, tip);
  if (claim.prepared && (await repo.isAncestor(claim.prepared.sha, tip)))
    return markDone(step, claim, claim.prepared.sha);

  if (step.signal.aborted || (tip !== step.base && !(await rebase(step, claim, tip)))) return;
  if (!(await passChecks(step, claim.tree, true))) return;
  const workspace = await openWorktree(session, WORKSPACE);
  const sha = await prepareCommit(step, claim, tip);
  await repo.setRef(headRef(state.branch), sha, tip);
  await workspace.advance(tip, sha).catch(() => resetWorkspace(session, sha));
  markDone(step, claim, sha);
}

export async function land(step: AttemptStep): Promise<void> {
  const { session, task, attempt, work } = step;
  const { claim } = attempt;
  if (!claim) return;
  const landing = work.worktree === WORKSPACE ? landFromWorkspace : landFromOwnWorktree;
  await session.registry.exclusive('land', () => landing(step, claim));
  if (task.status === 'done') await clearAway(session, task);
}
