// A task's cases, each with its checks and verdict, and how the latest answers the criteria.
import MarkdownIt from 'markdown-it';
import type { TaskState } from '../../core/session/record/state';
import { conversationOf, versionOf } from './conversation';
import type { Case, Criterion, Flag, Submission, TaskView } from './model';
import type { Logged, SessionLog } from './session-log';

export function submissionsOf(events: Logged[]): Submission[] {
  const submissions: Submission[] = [];
  for (const { id: step, type, payload } of events) {
    const last = submissions.at(-1);
    if (type === 'case_submitted') {
      const { iter: iteration, case: submitted } = payload;
      submissions.push({
        step,
        iteration,
        case: submitted,
        checks: [],
        verdict: null,
        diff: null,
        sentBack: null,
      });
    }
    if (!last) continue;

    if (type === 'check_run') last.checks.push({ ...payload, afterMerge: last.verdict !== null });
    if (type === 'tool_result' && payload.judged && last.verdict?.verdict !== 'reject')
      last.sentBack = payload.result ?? '';
    if (type === 'evaluator_verdict') {
      const { verdict, rejection_category, concern, evidence, next_step } = payload;
      last.verdict = { verdict, rejection_category, concern, evidence, next_step };
      last.diff = payload.diff ?? null;
    }
  }
  return submissions;
}

const wordsOf = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[\s`*.]+/g, ' ')
    .trim();

/**
 * Workers often reword a criterion. Those that they quote are paired first, and the rest in order,
 * but only if as many entries as criteria are left. The page shows the worker's own wording beside them.
 */
export function criteriaAgainst(criteria: string[], claim: Case | null | undefined): Criterion[] {
  const left = [...(claim?.ac_coverage ?? [])];
  const paired = criteria.map((text): Criterion => {
    const at = left.findIndex(({ criterion }) => wordsOf(criterion) === wordsOf(text));
    return { text, claim: at < 0 ? null : (left.splice(at, 1)[0] ?? null) };
  });
  const unpaired = paired.filter((criterion) => !criterion.claim);
  if (unpaired.length === left.length)
    for (const criterion of unpaired) criterion.claim = left.shift() ?? null;
  return [...paired, ...left.map((entry) => ({ text: null, claim: entry }))];
}

/** Every rejection, and what the latest case admits. */
export function flagsOf(task: string, submissions: Submission[]): Flag[] {
  const latest = submissions.findLast((submission) => submission.case);
  const admitted = (kind: Flag['kind'], texts: string[] = []): Flag[] =>
    texts.map((text) => ({ kind, task, text, step: latest?.step ?? '' }));
  return [
    ...submissions.flatMap(({ verdict, step }): Flag[] =>
      verdict?.verdict === 'reject' ? [{ kind: 'rejection', task, text: verdict.concern, step }] : [],
    ),
    ...admitted('work-around', latest?.case?.work_arounds),
    ...admitted('doubt', latest?.case?.uncertainties),
  ];
}

// HTML, links and images stay the text that they were typed as.
const markdown = new MarkdownIt({ html: false }).disable([
  'link',
  'image',
  'autolink',
  'reference',
  'entity',
]);

export function taskView(log: SessionLog, task: TaskState): TaskView {
  const spec = task.given ?? task.spec;
  const submissions = submissionsOf(log.eventsOf(task.id));
  return {
    descriptionHtml: markdown.render(spec?.description.replace(/^#+ Description\n/i, '') ?? ''),
    scope: spec?.scope ?? null,
    criteria: criteriaAgainst(spec?.criteria ?? [], submissions.findLast((each) => each.case)?.case),
    submissions,
    pages: conversationOf(log, task.id).map(versionOf),
  };
}
