import { listed } from '../store/format';
import { checksDigest, proofChecks } from '../store/proof';
import type { Cause, Proof } from '../store/record/events';
import { isParallel, type SessionState, tasksInOrder, WORKSPACE } from '../store/record/state';
import { headRef } from '../store/source';
import type { SessionStep } from './steps/step';
import { branchTip } from './workspace/branch';
import { allReusable, runChecks } from './workspace/checks';
import { setUp } from './workspace/setup';
import { openWorktree } from './workspace/worktrees';

export type Proving =
  | { kind: 'proven'; proof: Proof }
  | { kind: 'unprovable'; why: string }
  | { kind: 'stopped'; cause: Cause }
  | { kind: 'cut' };

function verdictsOf(state: SessionState): Proof['verdicts'] {
  return tasksInOrder(state)
    .filter((task) => task.status === 'done')
    .map(({ id, commit, ledger }) => ({
      task_id: id,
      commit,
      concern: ledger.at(-1)?.verdict.concern ?? '',
    }));
}

/** Runs the checks on the branch's tip, and records what they and the verdicts show. */
export async function prove(step: SessionStep, key: string): Promise<Proving> {
  const { session } = step;
  const { state } = session;
  const repo = await session.repo();
  const worktree = await openWorktree(session, WORKSPACE);
  const commit = await branchTip(session);
  const tree = await repo.treeOf(commit);
  const checks = proofChecks(state, session.plan);

  if (!(await allReusable(session, checks, tree))) {
    // Tasks that ran elsewhere may have changed what setup installs.
    if (isParallel(state))
      session.append({ type: 'worktree_ready', payload: { worktree: WORKSPACE, step: commit } });
    const cause = await setUp(step, WORKSPACE);
    if (cause) return { kind: 'stopped', cause };
    if (step.signal.aborted) return { kind: 'cut' };
    const edits = await repo.changedPaths(tree, (await worktree.snapshot(commit)).tree);
    if (edits.length > 0) {
      return {
        kind: 'unprovable',
        why: `The checks were not run: the worktree has uncommitted edits (${listed(edits)}).`,
      };
    }
  }
  const results = await runChecks(step, { worktree: WORKSPACE, base: commit, tree, checks, key, task: null });
  if (!results) return { kind: 'cut' };

  const verdicts = verdictsOf(state);
  // Tilth 0.2 recorded short commit ids.
  const reviewed = (sha: string): boolean =>
    verdicts.some((verdict) => verdict.commit && sha.startsWith(verdict.commit));
  const commits = state.base ? await repo.log(state.base, commit) : [];
  const proof = {
    commit,
    target: state.target,
    target_tip: state.target ? await repo.resolve(headRef(state.target)) : null,
    checks: results,
    checks_digest: checksDigest(checks),
    verdicts,
    unreviewed: commits
      .filter((each) => !reviewed(each.commit))
      .map((each) => ({ commit: each.commit, subject: each.subject })),
  };
  session.append({ type: 'proof', payload: { step: key, ...proof } });
  return { kind: 'proven', proof };
}
