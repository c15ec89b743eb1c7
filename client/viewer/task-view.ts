import MarkdownIt from 'markdown-it';
import type { TaskState } from '../../core/session/record/state';
import { conversationOf, versionOf } from './conversation';
import type { TaskView } from './model';
import type { SessionLog } from './session-log';
import { criteriaAgainst, submissionsOf } from './submissions';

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
