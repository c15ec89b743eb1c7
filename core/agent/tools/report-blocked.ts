import { z } from 'zod';
import { steersFor } from '../../session/record/state';
import { holdEvent } from '../../session/step';
import { callEvent, resultEvent } from '../../session/tool-calls';
import type { Tool } from './tool';

const schema = z.object({
  reason: z
    .string()
    .min(1)
    .describe('What stands in the way, what you tried, and what the user must do or decide.'),
});

const RESULT =
  'The user was told, and has now let you go on. If a message of theirs follows, heed it. ' +
  'Otherwise see whether the obstacle is gone.';

export const reportBlockedTool: Tool<z.infer<typeof schema>> = {
  name: 'report_blocked',
  description:
    'Stop and wait for the user, because the task cannot be done as written or cannot be done here.',
  schema,
  async perform({ reason }, step) {
    const { session, task } = step;
    const next = `tilth steer ${session.id} --task ${task.id} --message "…"`;
    session.record.update((state) => [
      callEvent(step),
      resultEvent(step, RESULT),
      // A message that came during this reply may already be the answer.
      steersFor(state, task.id).length === 0 &&
        holdEvent(task, { reason: 'blocked', detail: `${task.id} is blocked: ${reason}`, next }),
    ]);
  },
};
