import type { LiveSession } from '../../../session/live-session';
import { planEvent, type Reading, takeReading } from '../../../session/plan';
import { isParallel, type SessionState, WORKSPACE } from '../../../session/record/state';
import { type TaskStep, traceFields } from '../../../session/step';
import { assertHeadHas, branchTip, catchUp, currentBase } from '../../../session/worktrees/follow-user';
import { saveWork } from '../../../session/worktrees/snapshots';
import { openSavable, openWorktree } from '../../../session/worktrees/worktrees';
import { TilthError } from '../../../system/errors';
import { digest } from '../../../text/digest';
import { renderPrompt } from '../prompts';
import { openingEvent } from '../role';
import { openingPrompt } from './opening';
import { WORKER } from './role';

function needsOwnWorktree(state: SessionState): boolean {
  return (
    isParallel(state) || [...state.tasks.values()].some(({ work }) => work && work.worktree !== WORKSPACE)
  );
}

async function baseFor(step: TaskStep, name: string): Promise<string> {
  const { session, task } = step;
  const { work } = task;
  if (name !== WORKSPACE) return work?.base ?? branchTip(session);
  const worktree = await (work ? openSavable(session, task, work) : openWorktree(session, name));
  if (!work) {
    await assertHeadHas(session, name, worktree, await branchTip(session));
    return catchUp(session, worktree);
  }
  // This unwinds a placeholder. Its files stay, to be reviewed with what is added to them.
  const base = await currentBase({ ...step, work, worktree });
  await saveWork(session, task, worktree, base);
  return base;
}

/** Opens a fresh conversation, on whatever work an earlier one left. */
export async function beginTask(step: TaskStep): Promise<void> {
  const { session, task } = step;
  const { state } = session;
  const { revision } = state;
  const attempt = task.attempts + 1;
  const key = `${task.id}/${attempt}`;
  readPlanAgain(step, `${key}/${state.run}`);
  // The workflow has to schedule afresh.
  if (state.revision !== revision) return;
  const { spec } = task;
  if (!spec) return session.append({ type: 'skip_requested', payload: { task_id: task.id } });

  const name = task.work?.worktree ?? (needsOwnWorktree(state) ? task.id : WORKSPACE);
  const base = await baseFor(step, name);

  const steering =
    task.steering.length > 0 ? `\n\n${renderPrompt('steering', { messages: task.steering })}` : '';
  const content = (await openingPrompt(step, spec, base)) + steering;
  const trace = traceFields(step, 0, attempt);
  const common = { step: key, ...trace };
  const loaded = session.plan.context.map((file) => file.name);
  const channels = { agents_md: { present: loaded.length > 0, loaded } };
  session.append(
    { type: 'context_reset', payload: { ...common, begun: { attempt, task: spec, base, worktree: name } } },
    {
      type: 'memory_load',
      payload: { ...common, trigger: 'task_start', channels, user_prompt_chars: content.length },
    },
    openingEvent(WORKER, key, trace, content),
  );
}

/** A feature that the user is half-way through editing must not stop a run that they have left. */
function readOrHold({ state, settings, plan }: LiveSession): Reading {
  try {
    return takeReading(state, 'nothing', settings.contextFiles);
  } catch (error) {
    if (!(error instanceof TilthError)) throw error;
    const lines = [
      'The feature cannot be read now, so its last reading holds.',
      error.message,
      ...error.details,
    ];
    return { plan, notes: [lines.join('\n')] };
  }
}

function readPlanAgain({ session }: TaskStep, step: string): void {
  const { state } = session;
  const { plan, notes } = readOrHold(session);
  // Each note is given once in a run, however many tasks begin while it is true.
  const notices = notes.map((text) => ({
    type: 'notice' as const,
    payload: { step: `plan/${state.run}/${digest(text)}`, text },
  }));
  session.append(planEvent(state, plan, step), ...notices);
}
