import type { Task } from '../../core/inputs/feature/model';
import { rereadPlan } from '../../core/session/plan';
import { assertOpen } from '../../core/session/record/requests';
import { isDone, type SessionState } from '../../core/session/record/state';
import { TilthError } from '../../core/system/errors';
import { oneLine } from '../../core/text/format';
import type { Context, Result } from '../command';
import { pickSession, type SessionInput } from '../session/pick';
import { type ResumeInput, resumeSession } from '../session/resume';

const TITLE_CHARACTERS = 64;

function assertFinished(state: SessionState): void {
  assertOpen(state);
  if (isDone(state)) return;
  throw new TilthError(`Session ${state.id} is not finished.`, {
    hint: `Tell its worker with \`tilth steer ${state.id} --message "…"\`, or resume it first.`,
  });
}

function revision(state: SessionState, message: string): Task {
  assertFinished(state);
  const ids = [...state.tasks.keys(), ...rereadPlan(state).feature.tasks.map(({ id }) => id)];
  const number = 1 + Math.max(...ids.map((id) => Number(id.slice('T-'.length))));
  return {
    id: `T-${String(number).padStart(3, '0')}`,
    title: oneLine(message.split('\n')[0] ?? message, TITLE_CHARACTERS),
    file: '',
    description: `The user has seen the finished feature, and asks for this change. Where it differs from the feature's text, it wins.\n\n${message}`,
    criteria: ['The change is made in full.', 'The rest of the feature works as before.'],
    dependsOn: null,
    scope: null,
    checks: [],
  };
}

export async function run(
  context: Context,
  input: SessionInput & ResumeInput & { message: string },
): Promise<Result> {
  const message = input.message.trim();
  if (!message) throw new TilthError('The message is empty.', { hint: 'Give it as --message "…".' });
  const record = await pickSession(context, input.id);
  assertFinished(record.state);
  return resumeSession(context, record, input, () => revision(record.state, message));
}
