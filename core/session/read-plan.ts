import { TilthError } from '../system/errors';
import { digest } from '../text/digest';
import type { LiveSession } from './live-session';
import { planEvent, type Reading, takeReading } from './plan';
import type { TaskStep } from './step';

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

export function readPlanAgain({ session }: TaskStep, step: string): void {
  const { state } = session;
  const { plan, notes } = readOrHold(session);
  // Each note is given once in a run, however many tasks begin while it is true.
  const notices = notes.map((text) => ({
    type: 'notice' as const,
    payload: { step: `plan/${state.run}/${digest(text)}`, text },
  }));
  session.append(planEvent(state, plan, step), ...notices);
}
