// The first message of a task's conversation.
import type { Task } from '../../store/feature/model';
import { listed } from '../../store/format';
import { checksFor } from '../../store/proof';
import { ledgerOf } from '../../store/record/ledger';
import { type SessionState, tasksInOrder, type TaskState } from '../../store/record/state';
import type { TaskStep } from '../steps/step';
import { render } from './render';
import { ledgerView, planAround, taskView } from './views';

const PROGRESS_LINES = 20;

const asCode = (texts: string[]): string => texts.map((text) => `\`${text}\``).join(', ');

function skippedBefore(state: SessionState, task: TaskState, { dependsOn }: Task): string[] {
  const ids = tasksInOrder(state).map(({ id }) => id);
  const awaited = dependsOn ?? ids.slice(0, ids.indexOf(task.id));
  return awaited.filter((id) => state.tasks.get(id)?.status === 'skipped');
}

export function openingPrompt({ session, task }: TaskStep, spec: Task): string {
  const { state, plan, project } = session;
  const { iterations, sandbox } = state.terms.limits;
  const hosts =
    project.network === 'all' ? ['any public host'] : ['the public package registries', ...project.network];
  const progress = state.progress.slice(-PROGRESS_LINES).map((line) => `- ${line.replaceAll('\t', ' · ')}`);
  return render('worker-task', {
    ...taskView(spec),
    ...ledgerView(ledgerOf(session.paths, task)),
    context: plan.context,
    overview: plan.feature.overview,
    plan: planAround(state, task, (each) => ` (${each === task ? 'yours' : each.status})`),
    progress: progress.join('\n'),
    iterations,
    earlierWork: task.work !== null,
    skipped: listed(skippedBefore(state, task, spec)),
    setup: asCode(project.setup),
    checks: asCode(checksFor(project, [spec]).map(({ run }) => run)),
    scope: spec.scope ? asCode(spec.scope) || 'nothing' : '',
    protect: asCode(project.protect),
    sandbox,
    network: [...hosts, ...project.forward.map((port) => `localhost:${port}`)].join(', '),
  });
}
