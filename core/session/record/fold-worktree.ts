// What events do to a worktree: its making, its setup, and the tree that it is pinned to.
import type { SessionEvent } from './events';
import type { Effects } from './fold';
import type { SessionState, WorktreeState } from './state';

const newWorktree = (ready: boolean): WorktreeState => ({
  ready,
  setupDone: [],
  setupOpen: null,
  setupFailed: null,
  pinned: null,
  openSince: null,
});

function worktreeIn(state: SessionState, name: string): WorktreeState {
  const worktree = state.worktrees.get(name) ?? newWorktree(true);
  state.worktrees.set(name, worktree);
  return worktree;
}

function worktreeOfTask(state: SessionState, taskId: string): WorktreeState | undefined {
  return state.worktrees.get(state.tasks.get(taskId)?.work?.worktree ?? '');
}

function endSetupStep(
  state: SessionState,
  step: SessionEvent<'setup_finished'>['payload'],
  failed: string | null,
): void {
  const setup = Object.assign(worktreeIn(state, step.worktree), { setupOpen: null, setupFailed: failed });
  setup.setupDone[step.index] = step.passed ? step.command : undefined;
}

export const worktreeEffects: Effects = {
  worktree_creating(state, { worktree }) {
    state.worktrees.set(worktree, newWorktree(false));
  },
  worktree_ready(state, { worktree }) {
    Object.assign(worktreeIn(state, worktree), { ready: true, setupDone: [] });
  },
  setup_started(state, payload) {
    worktreeIn(state, payload.worktree).setupOpen = payload;
  },
  setup_finished(state, payload) {
    endSetupStep(state, payload, payload.passed ? null : payload.command);
  },
  setup_settled(state, payload) {
    endSetupStep(state, payload, null);
    if (state.stop?.reason === 'setup') state.stop.next = undefined;
  },
  worktree_pinned(state, payload) {
    worktreeIn(state, payload.worktree).pinned = payload;
  },
  stop(state, _, ts) {
    for (const worktree of state.worktrees.values()) worktree.openSince ??= ts;
  },
  tool_call(state, { task_id, tool }, ts) {
    const worktree = worktreeOfTask(state, task_id);
    if (worktree && tool === 'bash') worktree.openSince ??= ts;
  },
  snapshot(state, { task_id }) {
    const worktree = worktreeOfTask(state, task_id);
    if (worktree) worktree.openSince = null;
  },
  worktree_released(state, { worktree }) {
    worktreeIn(state, worktree).pinned = null;
  },
};
