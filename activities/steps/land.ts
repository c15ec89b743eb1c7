// Makes the accepted tree one commit on the session's branch. Only then is the task done.
import { masked } from '../../store/keys';
import { checksFor } from '../../store/proof';
import { stepOf } from '../../store/record/position';
import { type Claim, WORKSPACE } from '../../store/record/state';
import { headRef } from '../../store/source';
import { assertBranchIsFree, branchTip } from '../workspace/branch';
import { allReusable } from '../workspace/checks';
import { advanceWorkspace, catchUp, currentBase } from '../workspace/follow-user';
import { moveHead } from '../workspace/keep';
import { mergeOnto } from '../workspace/rebase';
import { clearAway, openWorktree } from '../workspace/worktrees';
import { passChecks, refuseIfEdited } from './check';
import { steeredBack } from './steering';
import { about, type AttemptStep, type TaskStep } from './step';

function markDone(step: TaskStep, claim: Claim, sha: string): void {
  const common = { step: stepOf(step.task), ...about(step) };
  step.session.append(
    { type: 'task_done', payload: { ...common, summary: claim.case.summary } },
    { type: 'commit', payload: { ...common, sha } },
  );
}

/** True if an earlier try got as far as moving the branch. The task is then done, whatever was asked since. */
export async function finishCutLanding(step: TaskStep): Promise<boolean> {
  const { session, task } = step;
  const claim = task.attempt?.claim;
  if (!claim?.prepared) return false;
  const { sha } = claim.prepared;
  const repo = await session.repo();
  if (!(await repo.has(sha)) || !(await repo.isAncestor(sha, await branchTip(session)))) return false;
  const workspace = await openWorktree(session, WORKSPACE);
  await catchUp(session, workspace);
  markDone(step, claim, sha);
  return true;
}

/** Brings the work onto the branch's tip, and gives that. A conflict sends the claim back. */
async function rebase(step: AttemptStep): Promise<string> {
  const { session, work } = step;
  const base = await currentBase(step);
  if (work.worktree === WORKSPACE) return base;
  const tip = await catchUp(session, await openWorktree(session, WORKSPACE));
  if (tip !== base) await mergeOnto(step, base, tip);
  return tip;
}

/** The workspace's files outlive the task. If they had lost its change, as to a stash, the next task would undo it. */
async function refuseIfUndone(step: AttemptStep, claim: Claim, base: string): Promise<boolean> {
  if (step.work.worktree !== WORKSPACE) return false;
  const { tree } = await step.worktree.snapshot(base);
  if (tree === claim.tree) return false;
  const repo = await step.session.repo();
  const ours = new Set(await repo.changedPaths(base, claim.tree));
  const edited = await repo.changedPaths(claim.tree, tree);
  return edited.some((file) => ours.has(file)) && refuseIfEdited(step, claim.tree);
}

/**
 * The commit is in the record before any ref moves, so a retry lands that one, unless `git gc` has pruned it.
 * Null if a message from the user came first.
 */
async function prepareCommit(step: AttemptStep, claim: Claim, parent: string): Promise<string | null> {
  const { session, task, attempt } = step;
  const repo = await session.repo();
  if (claim.prepared?.parent === parent && (await repo.has(claim.prepared.sha))) return claim.prepared.sha;
  const message = masked(`${task.id}: ${attempt.task.title}`, session.secrets);
  const sha = await repo.commitTree({ tree: claim.tree, parents: [parent], message });
  const payload = { step: stepOf(task, sha), ...about(step), sha, parent };
  session.record.update(() => [steeredBack(step) ?? { type: 'commit_prepared', payload }]);
  return attempt.claim && sha;
}

async function commitClaim(step: AttemptStep, claim: Claim): Promise<void> {
  const { session, task, attempt, work, worktree, signal } = step;
  if (signal.aborted || (await finishCutLanding(step))) return;
  const tip = await rebase(step);
  if (!attempt.claim || (await refuseIfUndone(step, claim, tip))) return;
  const checks = checksFor(session.project, [task.spec ?? attempt.task]);
  const isChecked =
    (await allReusable(session, checks, claim.tree)) || (await passChecks(step, claim.tree, true));
  // If the user has moved the branch while the checks ran, this step is taken again.
  if (!isChecked || (await branchTip(session)) !== tip) return;

  const sha = await prepareCommit(step, claim, tip);
  if (!sha) return;
  if (work.worktree === WORKSPACE) {
    await moveHead(session, WORKSPACE, worktree, sha);
  } else {
    const workspace = await openWorktree(session, WORKSPACE);
    await assertBranchIsFree(session);
    await (await session.repo()).setRef(headRef(session.state.branch), sha, tip);
    await advanceWorkspace(session, workspace, tip, sha);
  }
  markDone(step, claim, sha);
}

export async function land(step: AttemptStep): Promise<void> {
  const { session, task, attempt } = step;
  const { claim } = attempt;
  if (!claim) return;
  await session.registry.exclusive('land', () => commitClaim(step, claim));
  if (task.status === 'done') await clearAway(session, task);
}
