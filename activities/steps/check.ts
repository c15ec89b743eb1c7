import { fenced } from '../../store/format';
import { checksFor } from '../../store/proof';
import type { CheckResult } from '../../store/record/events';
import { stepOf } from '../../store/record/position';
import { render } from '../prompts/render';
import { atCall, refuse, sentBack } from '../tools/tool';
import { runChecks } from '../workspace/checks';
import { outputExcerpt } from '../workspace/commands';
import { about, type AttemptStep } from './step';

const SHOWN_BYTES = 16_000;

/** Sends the claim back if the files are no longer `tree`. The user may have edited them while the session was stopped. */
export async function refuseIfEdited(step: AttemptStep, tree: string): Promise<boolean> {
  if ((await step.worktree.snapshot(step.work.base ?? step.base)).tree === tree) return false;
  refuse(
    atCall(step),
    'The files have changed since you submitted them. See `git status`, and submit again.',
  );
  return true;
}

/**
 * The checks' results on `tree`, if all pass. Otherwise null: the claim has gone back to the worker,
 * or the step was cut.
 */
export async function passChecks(
  step: AttemptStep,
  tree: string,
  merged: boolean,
): Promise<CheckResult[] | null> {
  const { session, task, attempt, work } = step;
  const checks = checksFor(session.project, [task.spec ?? attempt.task]);
  const base = work.base ?? step.base;
  if (checks.length > 0 && (await refuseIfEdited(step, tree))) return null;
  const key = stepOf(task, 'check');
  const results = await runChecks(step, { worktree: work.worktree, base, tree, checks, key, task });
  const failed = results?.filter((result) => !result.passed) ?? [];
  if (failed.length === 0) return results;

  const shown = Math.floor(SHOWN_BYTES / failed.length);
  const failures = failed.map((result) => ({
    ...result,
    output: fenced(outputExcerpt(session, result.output, shown)),
  }));
  session.append(sentBack(step, render('checks-failed', { merged, failures })));
  return null;
}

/** The gate before review. */
export async function checkClaim(step: AttemptStep): Promise<void> {
  const { session, task, attempt } = step;
  const checks = attempt.claim && (await passChecks(step, attempt.claim.tree, false));
  if (checks)
    session.append({ type: 'checks_passed', payload: { step: stepOf(task), ...about(step), checks } });
}
