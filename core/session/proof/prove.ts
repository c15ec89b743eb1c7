// Proves a session's branch, after its last task or for `tilth done`.
import { headRef, snapshotRef } from '../../git/refs';
import type { LoggedCommit, Repo } from '../../git/repo';
import { TilthError } from '../../system/errors';
import { digest } from '../../text/digest';
import { listed } from '../../text/format';
import { allReusable, runChecks } from '../checks/run-checks';
import type { Cause, Proof } from '../record/events';
import { jobEndEvent, PAUSED } from '../record/jobs';
import { isParallel, isSettled, type SessionState, tasksInOrder, WORKSPACE } from '../record/state';
import type { JobStep, SessionStep } from '../step';
import { stopSession } from '../stop';
import { branchTip } from '../worktrees/follow-user';
import { setUp } from '../worktrees/setup';
import { openWorktree } from '../worktrees/worktrees';
import { checksDigest, commitsToLand, proofChecks } from './standing';

export type Proving =
  | { kind: 'proven'; proof: Proof }
  | { kind: 'unprovable'; why: string }
  | { kind: 'stopped'; cause: Cause }
  | { kind: 'cut' };

/** The verdicts whose commits are in the history of `tip`. One that was amended or dropped has none. */
async function verdictsOn(
  repo: Repo,
  state: SessionState,
  tip: string,
  commits: LoggedCommit[],
): Promise<Proof['verdicts']> {
  const known = new Set(commits.map(({ commit }) => commit));
  const verdicts: Proof['verdicts'] = [];
  for (const { id, status, commit: recorded, ledger } of tasksInOrder(state)) {
    if (status !== 'done') continue;
    // An old record may have a short id, or none for a task with no changes.
    const commit = recorded && (known.has(recorded) ? recorded : await repo.resolve(recorded));
    const isThere = !!commit && (known.has(commit) || (await repo.isAncestor(commit, tip)));
    if (isThere || !recorded)
      verdicts.push({ task_id: id, commit, concern: ledger.at(-1)?.verdict.concern ?? '' });
  }
  return verdicts;
}

/** What Proof binds besides the checks. A merge that `update` made adds nothing of its own to review. */
async function historyOf(
  repo: Repo,
  state: SessionState,
  commit: string,
): Promise<Omit<Proof, 'checks' | 'checks_digest'> & { handMerge: string | undefined }> {
  const targetTip = state.target ? await repo.resolve(headRef(state.target)) : null;
  const commits = await commitsToLand(repo, state, commit, targetTip);
  const verdicts = await verdictsOn(repo, state, commit, commits);
  const ours = new Set([...verdicts.map((verdict) => verdict.commit), ...state.updates]);
  const others = commits.filter((each) => !ours.has(each.commit));
  return {
    commit,
    target: state.target,
    target_tip: targetTip,
    verdicts,
    unreviewed: others.map((each) => ({ commit: each.commit, subject: each.subject })),
    handMerge: others.findLast(({ parents }) => parents.length > 1)?.commit,
  };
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
  const { handMerge, ...history } = await historyOf(repo, state, commit);

  if (!(await allReusable(session, checks, tree))) {
    // Work that was done elsewhere may have changed what setup installs.
    const arrival = isParallel(state) ? commit : handMerge;
    if (arrival) session.append({ type: 'worktree_ready', payload: { worktree: WORKSPACE, step: arrival } });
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

  const proof = { ...history, checks: results, checks_digest: checksDigest(checks) };
  const judged = new Set(proof.verdicts.map(({ task_id }) => task_id));
  const lost = tasksInOrder(state).filter(({ id, status }) => status === 'done' && !judged.has(id));
  const text = `The branch no longer has the reviewed commit of ${listed(lost.map(({ id }) => id))}, which was dropped or rewritten.`;
  session.append(lost.length > 0 && { type: 'notice', payload: { step: `lost/${commit}`, text } }, {
    type: 'proof',
    payload: { step: key, ...proof },
  });
  return { kind: 'proven', proof };
}

/** Proves the finished branch, and ends the session. */
export async function conclude(step: SessionStep): Promise<void> {
  const { session, signal } = step;
  const { state } = session;
  const open = [...state.tasks.values()].filter((task) => !isSettled(task)).map(({ id }) => id);
  if (open.length > 0) throw new TilthError(`These tasks wait for each other: ${listed(open)}.`);

  const key = `proof/${state.run}`;
  const outcome = session.record.has('proof', key) ? null : await prove(step, key);
  if (signal.aborted) return;
  if (outcome?.kind === 'stopped') return session.halt(outcome.cause);
  if (outcome?.kind === 'unprovable')
    session.append({ type: 'notice', payload: { step: key, text: outcome.why } });

  for (const { message } of state.steers) {
    const text = `No task was left to take your message: ${message}`;
    session.append({ type: 'notice', payload: { step: digest(text), text } });
  }

  await (await session.repo()).deleteRefs(snapshotRef(session.id, ''));
  const isFinished = (): boolean => !state.halt && [...state.tasks.values()].every(isSettled);
  await stopSession(session, () => (isFinished() ? { reason: 'all_done' } : null));
}

/** If the worker's shutdown cuts this, it ends nothing, and the next worker runs the checks that are left. */
export async function renewProof(step: JobStep): Promise<void> {
  const { session, job } = step;
  if (job.kind !== 'done') return;
  const isDue = !job.proof && !job.interrupted && !session.gone;
  const outcome = isDue ? await session.keepingCleanupOut(() => prove(step, job.handle)) : null;
  if (job.proof) return session.append(jobEndEvent(job));
  if (job.interrupted) return session.append(jobEndEvent(job, PAUSED));
  if (session.gone) throw new TilthError('The session was cleaned up meanwhile.');
  if (outcome?.kind === 'unprovable') throw new TilthError(outcome.why);
  if (outcome?.kind === 'stopped') session.append(jobEndEvent(job, outcome.cause));
}
