// What a command and a signal alike ask of a session. Each is written to the record before it takes effect.
import { TilthError } from '../errors';
import { parseTaskId, sameTaskId } from '../feature/task-id';
import { listed } from '../format';
import type { Limits } from '../settings/model';
import { commandUnderWay } from './errands';
import type { Cause } from './events';
import type { SessionRecord } from './session-record';
import { type SessionState, shouldRun, tasksInOrder, type TaskState } from './state';

export function assertOpen(state: SessionState): void {
  if (state.archived) {
    throw new TilthError(`Session ${state.id} is archived, and cannot run again.`, {
      hint: '`tilth recover` lists its saved work, and `tilth start <dir> --from <ref>` goes on from there.',
    });
  }
  if (state.closing) {
    throw new TilthError(`Session ${state.id} is half removed.`, {
      hint: `Finish that with \`tilth ${state.closing} ${state.id}\`.`,
    });
  }
  const command = commandUnderWay(state);
  if (command) {
    throw new TilthError(`\`tilth ${command}\` has not finished with session ${state.id}.`, {
      hint: `\`tilth ${command} ${state.id}\` sees it to its end.`,
    });
  }
}

export function findTask(state: SessionState, text: string): TaskState {
  const id = parseTaskId(text.trim());
  const tasks = tasksInOrder(state);
  const task = id && tasks.find((each) => sameTaskId(each.id, id));
  if (task) return task;
  throw new TilthError(`Session ${state.id} has no task "${text}".`, {
    hint: `Its tasks are ${listed(tasks.map((each) => each.id))}.`,
  });
}

export function requestStop(record: SessionRecord, cause: Cause, step?: string): void {
  record.update((state) => [
    shouldRun(state) && !state.halt && { type: 'stop_requested', payload: { ...cause, step } },
  ]);
}

export function changeCaps(
  record: SessionRecord,
  caps: Partial<Omit<Limits, 'sandbox'>>,
  step?: string,
): void {
  assertOpen(record.state);
  record.append({ type: 'caps_changed', payload: { ...caps, step } });
}

export function requestSkip(record: SessionRecord, text: string): TaskState {
  const task = findTask(record.state, text);
  record.update((state) => {
    assertOpen(state);
    if (task.status === 'done') {
      throw new TilthError(`${task.id} is already committed.`, {
        hint: `Ask for a change with \`tilth revise ${state.id} --message "…"\`.`,
      });
    }
    const asked = task.skipRequested || task.status === 'skipped';
    return [!asked && { type: 'skip_requested', payload: { task_id: task.id } }];
  });
  return task;
}
