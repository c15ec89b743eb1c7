import { MAX_OVERFLOWS } from '../../../llm/size';
import { diffForReview } from '../../../session/checks/objections';
import { refuseIfEdited } from '../../../session/checks/run-checks';
import { outputName } from '../../../session/commands';
import { stepOf } from '../../../session/record/position';
import { type AttemptStep, holdEvent, traceFields } from '../../../session/step';
import { atCall, refuse, sendBackEvent } from '../../../session/tool-calls';
import { writeText } from '../../../system/files';
import { masked } from '../../../text/api-keys';
import { providerFailure } from '../../call-model';
import { renderPrompt } from '../prompts';
import { judge } from './judge';
import { diffSummary } from './parts';

const FILES_IN_LEDGER = 20;

/** Has the evaluator judge the submission. An acceptance goes on to land, and a rejection back to the worker. */
export async function review(step: AttemptStep): Promise<void> {
  const { session, task, attempt } = step;
  const { submission } = attempt;
  if (!submission || (await refuseIfEdited(step, submission.tree))) return;
  // The limits may have changed since the submission was made, or an earlier release may have let it through.
  const { files, objections } = await diffForReview(step, submission.tree);
  if (objections.length > 0)
    return refuse(
      atCall(step),
      ['Your work was not reviewed.', ...objections, 'Then submit again.'].join('\n'),
    );
  if (attempt.overflows > MAX_OVERFLOWS) {
    const why =
      'Its window is too small for the task, its context and the case. Use a model with a larger window.';
    return session.append(holdEvent(task, providerFailure('evaluator', session.settings.evaluator, why)));
  }

  const key = stepOf(task, 'review');
  const verdict =
    task.ledger.find((entry) => entry.step === key)?.verdict ?? (await judge(step, submission, files));
  if (!verdict || session.gone) return;

  // In the record, so that it outlives the branch and the repo.
  const diff = outputName(key);
  writeText(session.paths.diff(diff), masked(JSON.stringify(files), session.secrets));

  const { concern, evidence, rejection_category: category = null, next_step: nextStep } = verdict;
  const rejected = verdict.verdict === 'reject';
  const common = { step: key, ...traceFields(step) };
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
    rejected &&
      sendBackEvent(step, renderPrompt('evaluator/rejection', { category, concern, evidence, nextStep })),
  );
}
