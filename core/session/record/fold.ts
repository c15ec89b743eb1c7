import type { EventType, SessionEvent } from './events';
import { attemptEffects } from './fold-attempt';
import { landingEffects } from './fold-landing';
import { sessionEffects } from './fold-session';
import { tallyEffects } from './fold-tally';
import { taskEffects } from './fold-task';
import { worktreeEffects } from './fold-worktree';
import type { SessionState } from './state';

/** What each type of event does to the state. */
export type Effects = {
  [T in EventType]?: (state: SessionState, payload: SessionEvent<T>['payload'], ts: string) => void;
};

type Effect = (state: SessionState, payload: unknown, ts: string) => void;

const EFFECTS = [sessionEffects, worktreeEffects, taskEffects, attemptEffects, tallyEffects, landingEffects];

export function fold(state: SessionState, { ts, type, payload }: SessionEvent): void {
  state.lastEventAt = ts;
  for (const effects of EFFECTS) {
    (effects[type] as Effect | undefined)?.(state, payload, ts);
  }
}
