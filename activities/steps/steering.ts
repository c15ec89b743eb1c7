// The user's messages. One that has been accepted reaches the worker before its task is committed.
import type { NewEvent } from '../../store/record/events';
import { steersFor } from '../../store/record/state';
import { render } from '../prompts/render';
import { sentBack } from '../tools/tool';
import { about, type AttemptStep } from './step';

export function deliverSteers(step: AttemptStep): void {
  const { session, task } = step;
  const messages = steersFor(session.state, task.id).map(({ message }) => message);
  if (messages.length === 0) return;
  const content = render('steering', { messages });
  session.append({ type: 'steer_delivered', payload: { ...about(step), content, count: messages.length } });
}

/** The event that ends the open claim, if a message has come since the worker's last call. */
export function steeredBack(step: AttemptStep): NewEvent | null {
  return steersFor(step.session.state, step.task.id).length > 0 ? sentBack(step, render('steered')) : null;
}

/** Spends nothing on a claim that a message has overtaken. */
export function unlessSteered(
  judge: (step: AttemptStep) => Promise<void>,
): (step: AttemptStep) => Promise<void> {
  return async (step) => {
    const event = steeredBack(step);
    return event ? step.session.append(event) : judge(step);
  };
}
