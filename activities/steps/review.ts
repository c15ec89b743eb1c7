import { writeText } from '../../store/files';
import { masked } from '../../store/keys';
import { stepOf } from '../../store/record/position';
import { providerFailure } from '../model/call';
import { MAX_OVERFLOWS } from '../model/size';
import { render } from '../prompts/render';
import { judge } from '../review/judge';
import { diffSummary } from '../review/parts';
import { diffForReview } from '../review/unreviewable';
import { atCall, refuse, sentBack } from '../tools/tool';
import { outputName } from '../workspace/commands';
import { refuseIfEdited } from './check';
import { about, type AttemptStep, held } from './step';

const FILES_IN_LEDGER = 20;

/** Has the evaluator judge the claim. An acceptance goes on to land, and a rejection back to the worker. */
export async function review(step: AttemptStep): Promise<void> {
  const { session, task, attempt } = step;
  const { claim } = attempt;
  if (!claim || (await refuseIfEdited(step, claim.tree))) return;
  // The limits may have changed since the claim was made, or an earlier release may have let it through.
  const { files, objections } = await diffForReview(step, claim.tree);
  if (objections.length > 0)
    return refuse(
      atCall(step),
      ['Your work was not reviewed.', ...objections, 'Then submit again.'].join('\n'),
    );
  if (attempt.overflows > MAX_OVERFLOWS) {
    const why =
      'Its window is too small for the task, its context and the case. Use a model with a larger window.';
    return session.append(held(task, providerFailure('evaluator', session.settings.evaluator, why)));
  }

  const key = stepOf(task, 'review');
  const verdict =
    task.ledger.find((entry) => entry.step === key)?.verdict ?? (await judge(step, claim, files));
  if (!verdict || session.gone) return;

  // In the record, so that it outlives the branch and the repo.
  const diff = outputName(key);
  writeText(session.paths.diff(diff), masked(JSON.stringify(files), session.secrets));

  const { concern, evidence, rejection_category: category = null, next_step: nextStep } = verdict;
  const rejected = verdict.verdict === 'reject';
  const common = { step: key, ...about(step) };
  session.append(
    {
      type: 'evaluator_verdict',
      payload: {
        ...common,
        schema_version: 1,
        ...verdict,
        diff_summary: diffSummary(files, FILES_IN_LEDGER),
        diff,
      },
    },
    {
      type: 'ledger_appended',
      payload: { ...common, verdict_summary: rejected ? `reject:${category}` : 'accept' },
    },
    rejected && sentBack(step, render('rejection', { category, concern, evidence, nextStep })),
  );
}
