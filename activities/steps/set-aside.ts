// Ending a task without its commit. Its work is kept either way.
import { skippedRef, wipRef } from '../../store/git/refs';
import type { FailureReason } from '../../store/record/events';
import { stepOf } from '../../store/record/position';
import { type Work, WORKSPACE } from '../../store/record/state';
import { baseOf } from '../workspace/branch';
import { saveWork } from '../workspace/snapshots';
import { clearAway, openWorktree } from '../workspace/worktrees';
import { about, type AttemptStep, type TaskStep } from './step';

export async function failTask(step: AttemptStep, reason: FailureReason): Promise<void> {
  const { session, task, work, worktree, base } = step;
  const repo = await session.repo();
  const { tree } = await saveWork(session, task, worktree, base);
  const sha = await repo.commitTree({
    tree,
    parents: [base],
    message: `${task.id}: FAILED (${reason}): ${task.title}`,
  });
  // Other lanes go on landing, so a lane's work stays off the branch.
  const ref = work.worktree === WORKSPACE ? undefined : wipRef(session.id, task.id);
  await (ref ? repo.setRef(ref, sha) : worktree.setHead(sha, session.state.branch));
  session.append({ type: 'task_failed', payload: { step: stepOf(task), ...about(step), reason, sha, ref } });
}

/** Takes the task's work off the branch and out of the worktree. Gives the ref that keeps it, if there was any. */
async function withdraw({ session, task }: TaskStep, work: Work): Promise<string | null> {
  const repo = await session.repo();
  const worktree = await openWorktree(session, work.worktree);
  const base = await baseOf(session, task);
  const [{ tree }, clean] = await Promise.all([worktree.snapshot(base), repo.treeOf(base)]);
  const ref = skippedRef(session.id, task.id);
  // If the ref is there, an earlier try saved the work and may since have cleared part of it.
  if (tree !== clean && !(await repo.resolve(ref))) {
    const message = `${task.id}: SKIPPED: ${task.title}`;
    await repo.setRef(ref, await repo.commitTree({ tree, parents: [base], message, sign: false }));
  }
  if (work.worktree === WORKSPACE) {
    await worktree.restore(base, clean);
    await worktree.setHead(base, session.state.branch);
  }
  return (await repo.resolve(ref)) && ref;
}

export async function skipTask(step: TaskStep): Promise<void> {
  const { session, task } = step;
  const ref = task.work && (await withdraw(step, task.work));
  session.append({ type: 'task_skipped', payload: { step: stepOf(task), ...about(step), ref } });
  await clearAway(session, task);
}
