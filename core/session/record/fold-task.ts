// What events do to a task's standing: begun, held, failed, skipped, committed.
import type { Effects } from './fold';
import { causeOf } from './fold-session';
import {
  newWork,
  occupantOf,
  type SessionState,
  steersFor,
  taskIn,
  type TaskState,
  type TaskStatus,
  WORKSPACE,
} from './state';

function end(state: SessionState, task: TaskState, status: TaskStatus, outcome: string = status): void {
  Object.assign(task, { status, attempt: null, held: null, retry: null });
  if (status !== 'failed') Object.assign(task, { work: null, skipRequested: false });
  state.progress.push(`${task.id}\t${outcome}\t${task.title}`);
}

function release(state: SessionState, applies: (task: TaskState) => boolean): void {
  for (const task of state.tasks.values()) {
    if (task.held && applies(task)) {
      task.held = null;
      state.revision++;
    }
  }
}

export const taskEffects: Effects = {
  session_resume(state, { retried, restarted }) {
    release(state, () => true);
    for (const id of [...retried, ...restarted]) {
      Object.assign(taskIn(state, id), { status: 'pending', attempt: null, failure: null, iteration: 0 });
    }
    for (const task of state.tasks.values()) {
      // The user may have changed the provider, the model or its window.
      task.retry = null;
      if (task.attempt) Object.assign(task.attempt, { prompts: [], overflows: 0, compactionDue: false });
    }
  },
  caps_changed(state) {
    if (!state.stop) release(state, (task) => task.held?.reason === 'token_cap');
  },
  steer(state, { task_id, message }) {
    state.steers.push({ task: task_id, message });
    if (!state.stop) release(state, (task) => task.held?.reason === 'blocked' && task.id === task_id);
  },
  steer_delivered(state, { task_id, count }) {
    const delivered = steersFor(state, task_id).slice(0, count);
    state.steers = state.steers.filter((steer) => !delivered.includes(steer));
    taskIn(state, task_id).steering.push(...delivered.map(({ message }) => message));
  },
  skip_requested(state, { task_id }) {
    taskIn(state, task_id).skipRequested = true;
    state.revision++;
  },
  context_reset(state, { task_id, begun }) {
    if (!begun) return;
    const task = taskIn(state, task_id);
    const { attempt: attempts, task: given, base, worktree } = begun;
    Object.assign(task, { status: 'running', attempts, given, iteration: 0, ref: null, retry: null });
    task.work = { ...(task.work ?? newWork(worktree, base)), worktree, base, placeholder: null };
    if (worktree === WORKSPACE) state.tip = base;
  },
  snapshot(state, { task_id, tree }) {
    const { work } = taskIn(state, task_id);
    if (work) Object.assign(work, { snapshot: tree, editsSince: [], unsaved: false });
  },
  worktree_pinned(state, { worktree, merged }) {
    const work = occupantOf(state, worktree)?.work;
    if (work && merged && !work.inConflict) work.beforeMerge = merged;
  },
  case_submitted(state, { task_id }) {
    const { work } = taskIn(state, task_id);
    if (work) work.inConflict = false;
  },
  task_rebased(state, { task_id, base, tree, conflicts, changed_by_user }) {
    const { work } = taskIn(state, task_id);
    if (!work) return;
    Object.assign(work, { base, snapshot: tree, editsSince: [], unsaved: false, placeholder: null });
    work.conflicts = [...new Set([...work.conflicts, ...conflicts])];
    if (changed_by_user) work.changedByUser.push(changed_by_user);
    work.inConflict ||= conflicts.length > 0;
    if (work.worktree === WORKSPACE) state.tip = base;
  },
  commit_prepared(state, { parent }) {
    state.tip = parent;
  },
  task_held(state, payload) {
    Object.assign(taskIn(state, payload.task_id), { held: causeOf(payload), retry: null });
  },
  commit(state, { task_id, sha }) {
    const task = taskIn(state, task_id);
    task.commit = sha;
    state.tip = sha ?? state.tip;
    end(state, task, 'done');
  },
  task_failed(state, { task_id, reason, sha = null, ref = null }) {
    const task = Object.assign(taskIn(state, task_id), { failure: reason, ref });
    // In the workspace, the placeholder commit now holds the work.
    if (task.work && !ref) Object.assign(task.work, { snapshot: null, placeholder: sha });
    end(state, task, 'failed', `failed:${reason}`);
  },
  task_skipped(state, { task_id, ref }) {
    end(state, Object.assign(taskIn(state, task_id), { ref, failure: null }), 'skipped');
  },
};
