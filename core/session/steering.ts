// The user's messages. One that has been accepted reaches the worker before its task is committed.
import type { NewEvent } from './record/events';
import { steersFor } from './record/state';
import type { AttemptStep } from './step';
import { renderMessage, sendBackEvent } from './tool-calls';

/** The event that ends the open submission, if a message has come since the worker's last call. */
export function steerInterruption(step: AttemptStep): NewEvent | null {
  return steersFor(step.session.state, step.task.id).length > 0
    ? sendBackEvent(step, renderMessage('steered'))
    : null;
}

/** Spends nothing on a submission that a message has overtaken. */
export function unlessSteered(
  judge: (step: AttemptStep) => Promise<void>,
): (step: AttemptStep) => Promise<void> {
  return async (step) => {
    const event = steerInterruption(step);
    return event ? step.session.append(event) : judge(step);
  };
}
