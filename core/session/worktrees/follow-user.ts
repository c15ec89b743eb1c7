// The user may run git in a session's worktrees at any time. The session builds on what they did, or waits for them.
import { operationUnderWay } from '../../git/admin-dir';
import { displacedRef, headRef } from '../../git/refs';
import { isRefusal } from '../../git/run';
import type { Worktree } from '../../git/worktree';
import { TilthError } from '../../system/errors';
import { shellWord, shortSha } from '../../text/format';
import type { LiveSession } from '../live-session';
import { WORKSPACE } from '../record/state';
import { isPlaceholder } from '../source';
import { moveHead } from './keep';
import { putBack } from './pins';
import { adoptBase, cherryPick, mergeOnto, type WorkStep } from './rebase';

/** A branch that has been deleted is made again where the session last put it. */
export async function branchTip(session: LiveSession): Promise<string> {
  const { branch, tip } = session.state;
  const repo = await session.repo();
  const found = await repo.resolve(headRef(branch));
  if (found) return found;
  const known = tip && (await repo.resolve(tip));
  if (!known)
    throw new TilthError(`The branch ${branch} is gone, and the repo has no commit to make it again at.`);
  await repo.setRef(headRef(branch), known, null);
  return known;
}

/** Going on would mix a task's work with half of the user's merge or rebase, and end it. */
export function assertNoOperation({ dir, gitDir }: Worktree): void {
  const operation = operationUnderWay(gitDir);
  if (!operation) return;
  const abort = `git -C ${shellWord(dir)} ${operation} ${operation === 'bisect' ? 'reset' : '--abort'}`;
  throw new TilthError(`A git ${operation} is under way in ${dir}.`, {
    hint: `Finish it, or run \`${abort}\`, and then resume.`,
  });
}

/** On a commit that lacks `base`, the files would read as a change that undoes it. */
export async function assertHeadHas(
  session: LiveSession,
  name: string,
  worktree: Worktree,
  base: string,
): Promise<void> {
  assertNoOperation(worktree);
  const head = await worktree.head();
  if (!head || head.commit === base || (await (await session.repo()).isAncestor(base, head.commit))) return;
  const back = name === WORKSPACE ? session.state.branch : `--detach ${shortSha(base)}`;
  throw new TilthError(`${worktree.dir} has been moved to ${head.branch ?? shortSha(head.commit)}.`, {
    hint: `Move it back with \`git -C ${shellWord(worktree.dir)} switch ${back}\`, and then resume.`,
  });
}

/** Without the sandbox a command can commit. Its changes stay in the files, so that they are reviewed. */
export async function undoWorkersGit({ session, work, worktree }: WorkStep): Promise<void> {
  const { terms, branch } = session.state;
  if (terms.limits.sandbox || !work.base) return;
  const head = await worktree.head();
  const isInPlace =
    head?.commit === work.base && head.branch === (work.worktree === WORKSPACE ? branch : null);
  if (!isInPlace || operationUnderWay(worktree.gitDir))
    await moveHead(session, work.worktree, worktree, work.base);
}

/** The same after a crash in a command. The user has had time to use git since, so only one that names git is blamed. */
export async function undoCutGit(step: WorkStep): Promise<void> {
  const call = step.task.attempt?.openCall;
  if (call?.tool === 'bash' && /\bgit\b/.test(JSON.stringify(call.args))) await undoWorkersGit(step);
}

/**
 * `tip` without the task's FAILED commits. The user's commits after them are made again. One that builds on the
 * failed work cannot be, so its changes stay in the files, as part of that work.
 */
async function withoutPlaceholders({ session, task, work }: WorkStep, tip: string): Promise<string> {
  const repo = await session.repo();
  // Work with no recorded base is searched from the session's base, and may have several placeholders in a row.
  const from = work.base && (await repo.has(work.base)) ? work.base : session.state.base;
  const commits = from ? await repo.log(from, tip) : [];
  const isFailure = (subject: string): boolean => isPlaceholder(subject) && subject.startsWith(`${task.id}:`);
  const first = commits.findIndex(({ subject }) => isFailure(subject));
  let base = commits[first]?.parents[0];
  if (!base) return tip;
  for (const commit of commits.slice(first).filter(({ subject }) => !isFailure(subject)))
    base = (await cherryPick(repo, commit, base)) ?? base;
  return base;
}

/** Gives the commit that the task's work is measured from, after taking in whatever was done to the branch. */
export async function currentBase(step: WorkStep): Promise<string> {
  const { session, work, worktree } = step;
  await undoCutGit(step);
  if (work.worktree !== WORKSPACE && work.base) {
    await assertHeadHas(session, work.worktree, worktree, work.base);
    return work.base;
  }
  const tip = await branchTip(session);
  await assertHeadHas(session, WORKSPACE, worktree, tip);
  if (tip === work.base) return tip;

  const stoodOn = work.placeholder ?? work.base ?? tip;
  const base = await withoutPlaceholders(step, tip);
  if (await worktree.wasLeftBehind(stoodOn, tip)) {
    await mergeOnto(step, stoodOn, tip, base);
    return base;
  }
  if (base !== tip) await moveHead(session, WORKSPACE, worktree, base);
  if (work.base && base !== work.base) await adoptBase(step, base);
  return base;
}

/** Puts the workspace to `commit` from any state. What stood in the way is kept under a ref. */
async function resetWorkspace(session: LiveSession, workspace: Worktree, commit: string): Promise<void> {
  const tree = await (await session.repo()).treeOf(commit);
  await putBack(session, workspace, { worktree: WORKSPACE, base: commit, tree });
  await workspace.setHead(commit, session.state.branch, commit);
}

/** Takes the files of a workspace that holds no task's work from `from` to the branch's tip, `to`. */
export async function advanceWorkspace(
  session: LiveSession,
  workspace: Worktree,
  from: string,
  to: string,
): Promise<void> {
  // If the user has something else checked out there, their own git updates the files when they switch back.
  if ((await workspace.head())?.branch !== session.state.branch) return;
  if (await workspace.isHalfAdvanced()) return resetWorkspace(session, workspace, to);
  try {
    await workspace.advance(from, to);
  } catch (error) {
    if (!(error instanceof TilthError) || (error.kind === 'fault' && !isRefusal(error))) throw error;
    await resetWorkspace(session, workspace, to);
    const text = `Edits in ${workspace.dir} were in the way of ${shortSha(to)}. They are kept under ${displacedRef(session.id)}.`;
    session.append({ type: 'notice', payload: { text } });
  }
}

/** The branch's tip, to which the files of a workspace that holds no task's work have been brought. */
export async function catchUp(session: LiveSession, workspace: Worktree): Promise<string> {
  assertNoOperation(workspace);
  const tip = await branchTip(session);
  const from = session.state.tip ?? tip;
  if ((await workspace.isHalfAdvanced()) || (await workspace.wasLeftBehind(from, tip)))
    await advanceWorkspace(session, workspace, from, tip);
  return tip;
}
