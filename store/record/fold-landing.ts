// What events do to a session on its way to its target: `done`, `update` and `accept`.
import { openErrand, type Run } from './errands';
import type { Effects } from './fold';
import { causeOf } from './fold-session';
import { WORKSPACE } from './state';

const begun = (handle: string): Run => ({ handle, ended: false, trouble: null });

export const landingEffects: Effects = {
  done_requested(state, { handle, terms }) {
    state.terms = terms ?? state.terms;
    state.errands.push({ kind: 'done', ...begun(handle), interrupted: false, checks: [], proof: null });
  },
  done_interrupted(state) {
    const errand = openErrand(state);
    if (errand?.kind === 'done') errand.interrupted = true;
  },
  check_run(state, result) {
    const errand = openErrand(state);
    if (errand?.kind === 'done') errand.checks.push(result);
  },
  proof(state, { commit, checks }) {
    state.tip = commit;
    const errand = openErrand(state);
    if (errand?.kind === 'done') Object.assign(errand, { checks, proof: state.proof });
  },
  accept_approved(state, { handle, proof: approval }) {
    state.errands.push({ kind: 'accept', ...begun(handle), approval, passed: [], remaining: [] });
  },
  accept_progressed(state, { stage, remaining }) {
    const errand = openErrand(state);
    if (errand?.kind !== 'accept') return;
    errand.passed.push(stage);
    errand.remaining.push(...remaining);
  },
  errand_ended(state, { handle, trouble }) {
    const errand = openErrand(state);
    if (errand?.handle === handle)
      Object.assign(errand, { ended: true, trouble: trouble && causeOf(trouble) });
  },
  update_prepared(state, payload) {
    state.updating = payload;
  },
  update_ended(state, { moved }) {
    const { updating } = state;
    state.updating = null;
    if (!updating || !moved) return;
    Object.assign(state, { tip: updating.to, base: updating.base });
    state.updates.push(updating.to);
    // The new commits may change what setup installs.
    const workspace = state.worktrees.get(WORKSPACE);
    if (workspace) Object.assign(workspace, { setupDone: [], pinned: null });
  },
};
