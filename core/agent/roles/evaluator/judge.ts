// The evaluator's judgement of a submission: what it is shown, in one request or in parts.
import { type FileDiff, quotedPath } from '../../../git/diff';
import { BYTES_PER_TOKEN, promptRoom } from '../../../llm/size';
import { outputExcerpt } from '../../../session/commands';
import type { Verdict } from '../../../session/record/events';
import { ledgerOf } from '../../../session/record/ledger';
import type { Submission } from '../../../session/record/state';
import type { AttemptStep } from '../../../session/step';
import { clipped, fenced, listed } from '../../../text/format';
import { ledgerView, planAround, renderPrompt, taskView } from '../prompts';
import { diffSummary, splitDiff } from './parts';
import { verdictOn } from './verdict';

const FILES_LISTED = 100;
const CHECK_OUTPUT_BYTES = 1500;
const SMALLEST_PART_BYTES = 2000;
/** Of a request's room for the diff, this much is left for the notes on earlier parts. */
const NOTES_SHARE = 0.15;

function viewOf(
  { session, task, attempt, work }: AttemptStep,
  submission: Submission,
  files: FileDiff[],
): object {
  const { state, plan } = session;
  return {
    ...taskView(attempt.task),
    ...ledgerView(ledgerOf(session.paths, task)),
    steering: task.steering.map((message) => `- ${message}`).join('\n'),
    context: plan.context,
    overview: plan.feature.overview,
    // Without their states, which change while a review waits and would make it a new prompt to pay for.
    otherTasks:
      state.tasks.size > 1 ? planAround(state, task, (each) => (each === task ? ' (this one)' : '')) : '',
    checks: submission.checks.map(({ run, output }) => ({
      run,
      output: fenced(outputExcerpt(session, output, CHECK_OUTPUT_BYTES)),
    })),
    case: fenced(JSON.stringify(submission.case, null, 1), 'json'),
    conflicts: work.conflicts.length > 0 && fenced(listed(work.conflicts.map(quotedPath), FILES_LISTED)),
    changedByUser: work.changedByUser.length > 0 && fenced(work.changedByUser.join('\n')),
    files: files.length > 0 ? fenced(diffSummary(files, FILES_LISTED)) : 'No file was changed.',
  };
}

/** The bytes that one request has for the diff. */
function roomForDiff({ session, attempt }: AttemptStep, view: object, files: FileDiff[]): number {
  const rest =
    renderPrompt('evaluator/system') + renderPrompt('evaluator/opening', { ...view, part: null, diff: '' });
  const room = promptRoom(session.settings.evaluator) * BYTES_PER_TOKEN - Buffer.byteLength(rest);
  if (attempt.overflows === 0) return Math.max(SMALLEST_PART_BYTES, room);
  const whole = files.reduce((all, { patch }) => all + Buffer.byteLength(patch), 0);
  return Math.max(SMALLEST_PART_BYTES, Math.min(room, whole) / 2 ** attempt.overflows);
}

/** The first rejection, or an acceptance of every part. Null if there is no answer yet. */
export async function judge(
  step: AttemptStep,
  submission: Submission,
  files: FileDiff[],
): Promise<Verdict | null> {
  const view = viewOf(step, submission, files);
  const room = roomForDiff(step, view, files);
  const parts = splitDiff(files, Math.floor(room * (1 - NOTES_SHARE)));
  const accepted: Verdict[] = [];
  for (const [at, diff] of parts.entries()) {
    const notes = clipped(
      accepted.map(({ concern }, each) => `Part ${each + 1}: ${concern}`).join('\n'),
      room * NOTES_SHARE,
    );
    const part = parts.length > 1 && {
      number: at + 1,
      count: parts.length,
      isLast: at === parts.length - 1,
      notes,
    };
    const verdict = await verdictOn(
      step,
      renderPrompt('evaluator/opening', { ...view, part, diff: diff && fenced(diff, 'diff') }),
    );
    if (verdict?.verdict !== 'accept') return verdict;
    accepted.push(verdict);
  }
  return {
    verdict: 'accept',
    concern: [...new Set(accepted.map(({ concern }) => concern))].join('\n'),
    evidence: accepted.flatMap(({ evidence }) => evidence),
  };
}
