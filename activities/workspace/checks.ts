// Running checks on one exact tree.
import { digest } from '../../store/digest';
import { globMatcher } from '../../store/feature/globs';
import type { Check } from '../../store/feature/model';
import { listed } from '../../store/format';
import type { CheckResult } from '../../store/record/events';
import type { LiveSession } from '../live/live-session';
import type { SessionStep } from '../steps/step';
import { endingOf, outputName, runInWorktree } from './commands';
import { putBack } from './pins';
import { openWorktree } from './worktrees';

export interface CheckRun {
  worktree: string;
  base: string;
  /** What the worktree holds, and is put back to after each check. */
  tree: string;
  checks: Check[];
  key: string;
  task: { id: string; iteration: number } | null;
}

async function fingerprintOf(session: LiveSession, { run, inputs }: Check, tree: string): Promise<string> {
  if (!inputs) return digest(JSON.stringify([run, tree]));
  const isInput = globMatcher(inputs);
  const files = (await (await session.repo()).listTree(tree)).filter((file) => isInput(file.path));
  // Patterns that match nothing are a mistake, and must not make a pass last for ever.
  return digest(JSON.stringify([run, inputs, files.length > 0 ? files : tree]));
}

export async function allReusable(session: LiveSession, checks: Check[], tree: string): Promise<boolean> {
  const fingerprints = await Promise.all(checks.map((check) => fingerprintOf(session, check, tree)));
  return fingerprints.every((fingerprint) => session.state.passedChecks.has(fingerprint));
}

/** The files of `tree` that a check changed or deleted. New files, such as a coverage report, are no fault. */
async function rewrittenFiles(session: LiveSession, tree: string, after: string): Promise<string[]> {
  if (after === tree) return [];
  const repo = await session.repo();
  const before = new Set((await repo.listTree(tree)).map((file) => file.path));
  return (await repo.changedPaths(tree, after)).filter((file) => before.has(file));
}

async function runCheck(
  step: SessionStep,
  run: CheckRun,
  check: Check,
  fingerprint: string,
): Promise<CheckResult | null> {
  const { session } = step;
  const { worktree: name, base, tree } = run;
  const worktree = await openWorktree(session, name);
  const output = outputName(`${run.key}/check-${fingerprint.slice(0, 8)}`);
  const pin = { worktree: name, base, tree, output };
  session.pinning.add(name);
  try {
    session.append({ type: 'worktree_pinned', payload: pin });
    const command = { command: check.run, timeoutSeconds: check.timeoutSeconds, worktree: name, output };
    const outcome = await runInWorktree(step, { ...command, task: run.task?.id ?? null });
    const rewritten = await rewrittenFiles(session, tree, await putBack(session, worktree, pin));
    if (outcome.ended === 'aborted') return null;
    const rewrite =
      rewritten.length > 0
        ? ` It changed ${listed(rewritten)}, so it did not judge the files as they would be committed. They were put back.`
        : '';
    return {
      name: check.name,
      run: check.run,
      fingerprint,
      passed: outcome.exitCode === 0 && outcome.ended === 'exit' && !rewrite,
      reused: false,
      outcome: endingOf(outcome) + rewrite,
      duration_ms: Math.round(outcome.durationMs),
      output,
    };
  } finally {
    session.pinning.delete(name);
  }
}

/** The result of every check, a pass being reused while its inputs are unchanged. Null if the step was cut. */
export async function runChecks(step: SessionStep, run: CheckRun): Promise<CheckResult[] | null> {
  const { session, signal } = step;
  const results: CheckResult[] = [];
  for (const check of run.checks) {
    if (signal.aborted) return null;
    const fingerprint = await fingerprintOf(session, check, run.tree);
    const earlier = session.state.passedChecks.get(fingerprint);
    const result = earlier
      ? { ...earlier, name: check.name, reused: true }
      : await runCheck(step, run, check, fingerprint);
    if (!result) return null;
    const where = {
      step: `${run.key}/${fingerprint}`,
      task_id: run.task?.id ?? null,
      iter: run.task?.iteration,
    };
    session.append({ type: 'check_run', payload: { ...where, ...result } });
    results.push(result);
  }
  return results;
}
