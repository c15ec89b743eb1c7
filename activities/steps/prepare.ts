import { listed } from '../../store/format';
import { WORKSPACE } from '../../store/record/state';
import { branchTip } from '../workspace/branch';
import { runChecks } from '../workspace/checks';
import { setUp } from '../workspace/setup';
import { copyFromCheckout, openWorktree } from '../workspace/worktrees';
import type { SessionStep } from './step';

/** A check that fails before any change would fail every submission, at the price of a model's work. */
async function checkBaseline(step: SessionStep): Promise<void> {
  const { session } = step;
  const { state, project } = session;
  const key = `baseline/${state.run}`;
  const worktree = await openWorktree(session, WORKSPACE);
  const base = await branchTip(session);
  const { tree } = await worktree.snapshot(base);
  const results = await runChecks(step, {
    worktree: WORKSPACE,
    base,
    tree,
    checks: project.checks,
    key,
    task: null,
  });
  if (!results) return;
  const failed = results.filter((check) => !check.passed);
  session.append({ type: 'baseline', payload: { step: key, passed: failed.length === 0 } });
  if (state.baselineSettled) return;
  const lines = failed.map(
    ({ name, outcome, output }) => `${name}: ${outcome} Output: ${session.paths.output(output)}`,
  );
  session.halt({
    reason: 'baseline',
    detail: [
      `Before any change, these checks fail: ${listed(failed.map(({ name }) => name))}. No model was called.`,
      ...lines,
      `Mend .tilth/project.yaml and resume, or commit a fix and run \`tilth update ${session.id}\` first. ` +
        'If the feature is meant to make them pass:',
    ].join('\n'),
    next: `tilth resume ${session.id} --allow-failing`,
  });
}

/** Makes the workspace ready for the first task, and again if it has been lost. */
export async function prepare(step: SessionStep): Promise<void> {
  const { session } = step;
  const { state, project } = session;
  session.holdReserve();
  const begun = [...state.tasks.values()].some((task) => task.attempts > 0);
  // Found out now, a key that cannot sign has cost nothing.
  if (!begun) await (await session.repo()).assertCanSign();
  await openWorktree(session, WORKSPACE);
  for (const [name, { ready }] of state.worktrees) if (ready) await copyFromCheckout(session, name);

  if (state.baselineSettled || begun || project.checks.length === 0) return;
  const trouble = await setUp(step, WORKSPACE);
  if (trouble) session.halt(trouble);
  else if (!step.signal.aborted) await checkBaseline(step);
}
