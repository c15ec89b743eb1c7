import { TilthError } from '../../store/errors';
import { keysOf } from '../../store/keys';
import { readLaunch } from '../../store/launch';
import { listed } from '../../store/format';
import { assertOpen, findTask } from '../../store/record/controls';
import { isSettled, type SessionState, tasksInOrder, type TaskState } from '../../store/record/state';
import type { Context, Result } from '../command';
import { report } from '../report';
import { pickSession, type SessionInput } from '../session/pick';
import { resumeSession } from '../session/resume';
import { tellWorkflow } from '../session/service';

const isBlocked = (task: TaskState): boolean => task.held?.reason === 'blocked';

/** None stands for whichever task asks the worker next, so that a message is not lost if the current one lands first. */
function addressees(state: SessionState, named: string | undefined): TaskState[] {
  if (named !== undefined) return [findTask(state, named)];
  const inFlight = tasksInOrder(state).filter((task) => task.status === 'running');
  return inFlight.length > 1 || inFlight.some(isBlocked) ? inFlight : [];
}

export async function run(
  context: Context,
  input: SessionInput & { message: string; task?: string },
): Promise<Result> {
  const message = input.message.trim();
  if (!message) throw new TilthError('The message is empty.', { hint: 'Give it as --message "…".' });
  const record = await pickSession(context, input.id);
  const { id, state } = record;
  assertOpen(state);
  const tasks = addressees(state, input.task);
  const over = state.stop?.reason === 'all_done' ? `Session ${id}` : tasks.find(isSettled)?.id;
  if (over) {
    throw new TilthError(`${over} is finished, so no worker would get the message.`, {
      hint: `A finished session takes a change with \`tilth revise ${id} --message "…"\`.`,
    });
  }

  const unblocks = tasks.some(isBlocked);
  const ids = tasks.map((task) => task.id);
  record.keys = keysOf(readLaunch(context.home, id) ?? { settings: null, env: context.env });
  record.append(
    ...(ids.length > 0 ? ids : [null]).map((task_id) => ({
      type: 'steer' as const,
      payload: { task_id, message },
    })),
  );
  context.out.say(
    `The worker${ids.length > 0 ? ` of ${listed(ids)}` : ''} gets the message before its next call.`,
  );
  if (unblocks && state.stop?.reason === 'blocked') return resumeSession(context, record, { detach: true });
  if (unblocks) await tellWorkflow(context, id);
  return report(context, record);
}
