import { TilthError } from '../../store/errors';
import { planEvent, rereadPlan } from '../../store/plan';
import type { TaskStep } from './step';

/** A feature that the user is half-way through editing must not stop a run that they have left. */
export function readPlanAgain({ session }: TaskStep, step: string): void {
  try {
    const changed = planEvent(session.state, rereadPlan(session.state, session.settings.contextFiles), step);
    session.append(changed);
  } catch (error) {
    if (!(error instanceof TilthError)) throw error;
    const text = [
      'The feature cannot be read now, so its last reading holds.',
      error.message,
      ...error.details,
    ].join('\n');
    session.append({ type: 'notice', payload: { step, text } });
  }
}
