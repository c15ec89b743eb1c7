// What events do to a session on its way to its target: `done`, `update` and `accept`.
import type { Effects } from './fold';
import { causeOf } from './fold-session';
import { openJob, type Run } from './jobs';
import { WORKSPACE } from './state';

const begun = (handle: string): Run => ({ handle, ended: false, trouble: null });

export const landingEffects: Effects = {
  done_requested(state, { handle, terms }) {
    state.terms = terms ?? state.terms;
    state.jobs.push({ kind: 'done', ...begun(handle), interrupted: false, checks: [], proof: null });
  },
  done_interrupted(state) {
    const job = openJob(state);
    if (job?.kind === 'done') job.interrupted = true;
  },
  check_run(state, result) {
    const job = openJob(state);
    if (job?.kind === 'done') job.checks.push(result);
  },
  proof(state, { commit, checks }) {
    state.tip = commit;
    const job = openJob(state);
    if (job?.kind === 'done') Object.assign(job, { checks, proof: state.proof });
  },
  accept_approved(state, { handle, proof: approval }) {
    state.jobs.push({ kind: 'accept', ...begun(handle), approval, passed: [], remaining: [] });
  },
  accept_progressed(state, { stage, remaining }) {
    const job = openJob(state);
    if (job?.kind !== 'accept') return;
    job.passed.push(stage);
    job.remaining.push(...remaining);
  },
  errand_ended(state, { handle, trouble }) {
    const job = openJob(state);
    if (job?.handle === handle) Object.assign(job, { ended: true, trouble: trouble && causeOf(trouble) });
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
