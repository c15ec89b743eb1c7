// What makes a step of `done` or `accept` safe to ask for: it runs only while the record has that errand open.
import { type Launch, readLaunch, removeLaunch } from '../../store/launch';
import { ending, type Errand, openErrand, parseHandle } from '../../store/record/errands';
import type { LiveSession } from '../live/live-session';
import type { Sessions } from '../live/sessions';
import { refuseWhileDraining, type SessionStep, untilCut } from '../steps/step';

export interface ErrandStep extends SessionStep {
  errand: Errand;
}

export type ErrandWork = (step: ErrandStep) => Promise<void>;

/** Null unless the errand is open, and a shell has lent it its environment. */
export function errandAt(
  sessions: Sessions,
  handle: string,
): { session: LiveSession; errand: Errand; launch: Launch } | null {
  const id = parseHandle(handle)?.session;
  const launch = id && readLaunch(sessions.deps.home, handle);
  const session = launch && sessions.open(id, launch.dir);
  const errand = session && openErrand(session.state);
  return errand && errand.handle === handle ? { session, errand, launch } : null;
}

/** True if the errand is to go on. A failure ends it, with its cause in the record and not in Temporal. */
export async function runErrandStep(sessions: Sessions, handle: string, work: ErrandWork): Promise<boolean> {
  const found = errandAt(sessions, handle);
  if (!found) return false;
  const { session, errand, launch } = found;
  const isCut = (): boolean => session.gone || (errand.kind === 'done' && errand.interrupted);
  return session.registry.run('session', isCut, async (signal) => {
    refuseWhileDraining(session);
    if (errand.ended) return false;
    await session
      .withLaunch(launch, () => untilCut(signal, () => work({ session, errand, signal })))
      .catch(
        (error: unknown) => session.record.exists && session.append(ending(errand, session.causeOf(error))),
      );
    if (errand.ended) removeLaunch(sessions.deps.home, handle);
    // A step that the shutdown cut is left to the next worker.
    else refuseWhileDraining(session);
    return !errand.ended && session.record.exists;
  });
}
