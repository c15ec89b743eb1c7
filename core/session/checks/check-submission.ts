import { fenced } from '../../text/format';
import { outputExcerpt } from '../commands';
import { checksFor } from '../proof/standing';
import type { CheckResult } from '../record/events';
import { stepOf } from '../record/position';
import { type AttemptStep, traceFields } from '../step';
import { atCall, refuse, renderMessage, sendBackEvent, steerInterruption } from '../tool-calls';
import { runChecks } from './run-checks';

const SHOWN_BYTES = 16_000;

/** Sends the submission back if the files are no longer `tree`. The user may have edited them while the session was stopped. */
export async function refuseIfEdited(step: AttemptStep, tree: string): Promise<boolean> {
  if ((await step.worktree.snapshot(step.work.base ?? step.base)).tree === tree) return false;
  refuse(
    atCall(step),
    'The files have changed since you submitted them. See `git status`, and submit again.',
  );
  return true;
}

/**
 * The checks' results on `tree`, if all pass. Otherwise null: the submission has gone back to the worker,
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
  session.append(sendBackEvent(step, renderMessage('checks-failed', { merged, failures })));
  return null;
}

/** The gate before review. */
export async function checkSubmission(step: AttemptStep): Promise<void> {
  const { session, task, attempt } = step;
  const interruption = steerInterruption(step);
  if (interruption) return session.append(interruption);
  const checks = attempt.submission && (await passChecks(step, attempt.submission.tree, false));
  if (checks)
    session.append({ type: 'checks_passed', payload: { step: stepOf(task), ...traceFields(step), checks } });
}
