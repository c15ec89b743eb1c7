// The first message of a task's conversation.
import { diffLimits } from '../../../git/diff';
import type { Repo } from '../../../git/repo';
import type { Task } from '../../../inputs/feature/model';
import { checksFor } from '../../../session/proof/standing';
import { type SessionState, tasksInOrder, type TaskState } from '../../../session/record/state';
import type { TaskStep } from '../../../session/step';
import { counted, listed, oneLine } from '../../../text/format';
import { ledgerView, planAround, renderPrompt, taskView } from '../prompts';

const PROGRESS_LINES = 20;
const ROOT_ENTRIES = 60;
const NAME_CHARACTERS = 60;

const asCode = (texts: string[]): string => texts.map((text) => `\`${text}\``).join(', ');

function skippedBefore(state: SessionState, task: TaskState, { dependsOn }: Task): string[] {
  const ids = tasksInOrder(state).map(({ id }) => id);
  const awaited = dependsOn ?? ids.slice(0, ids.indexOf(task.id));
  return awaited.filter((id) => state.tasks.get(id)?.status === 'skipped');
}

/** Saves the worker the reply that it would spend on looking around. */
async function layoutOf(repo: Repo, commit: string): Promise<string> {
  const entries = (await repo.git(['ls-tree', '-z', commit])).split('\0').filter(Boolean);
  const names = entries.map(
    (entry) => entry.slice(entry.indexOf('\t') + 1) + (entry.startsWith('040000') ? '/' : ''),
  );
  return (
    listed(
      names.map((name) => oneLine(name, NAME_CHARACTERS)),
      ROOT_ENTRIES,
    ) || 'nothing yet'
  );
}

export async function openingPrompt({ session, task }: TaskStep, spec: Task, base: string): Promise<string> {
  const { state, plan, project } = session;
  const { iterations, sandbox } = state.terms.limits;
  const hosts =
    project.network === 'all' ? ['any public host'] : ['the public package registries', ...project.network];
  const progress = state.progress.slice(-PROGRESS_LINES).map((line) => `- ${line.replaceAll('\t', ' · ')}`);
  return renderPrompt('worker/opening', {
    ...taskView(spec),
    ...ledgerView(task.ledger),
    context: plan.context,
    overview: plan.feature.overview,
    plan: planAround(state, task, (each) => ` (${each === task ? 'yours' : each.status})`),
    progress: progress.join('\n'),
    iterations,
    layout: await layoutOf(await session.repo(), base),
    earlierWork: task.work !== null,
    skipped: listed(skippedBefore(state, task, spec)),
    setup: asCode(project.setup),
    checks: asCode(checksFor(project, [spec]).map(({ run }) => run)),
    scope: spec.scope ? asCode(spec.scope) || 'nothing' : '',
    protect: asCode(project.protect),
    diffLimit: `${project.maxDiffMb} MB of changed text, in ${counted(diffLimits(project).files, 'file')}`,
    generated: asCode(project.generated),
    sandbox,
    network: [...hosts, ...project.forward.map((port) => `localhost:${port}`)].join(', '),
  });
}
