// Where a task stands, and so which step comes next. The record alone decides this, after a crash as at any time.
import type { Call } from './events';
import type { Attempt, SessionState, TaskState } from './state';

export type StepKind = 'skip' | 'begin' | 'setup' | 'ask' | 'compact' | 'tool' | 'check' | 'review' | 'land';
export type Phase = 'setup' | 'work' | 'check' | 'review' | 'land';

const CLOSING_TOOLS = ['submit_case', 'report_blocked'];

/** The next call of the last reply to have no result. Calls that end a turn go last, so that they cover the others. */
export function pendingCall(attempt: Attempt): (Call & { index: number }) | null {
  const turn = attempt.turns.at(-1);
  const open = (turn?.reply.calls ?? [])
    .map((call, index) => ({ ...call, index }))
    .filter(({ index }) => turn?.results[index] === undefined);
  return open.find(({ name }) => !CLOSING_TOOLS.includes(name)) ?? open[0] ?? null;
}

/** The project's setup steps that have not passed in this worktree. */
export function pendingSetup(state: SessionState, worktree: string): { index: number; command: string }[] {
  const done = state.worktrees.get(worktree)?.setupDone ?? [];
  return (state.plan?.project.setup ?? [])
    .map((command, index) => ({ index, command }))
    .filter(({ index, command }) => done[index] !== command);
}

export function needsSetup(state: SessionState, worktree: string): boolean {
  return !state.worktrees.get(worktree)?.ready || pendingSetup(state, worktree).length > 0;
}

/** Null for a task that has ended. */
export function nextStep(state: SessionState, task: TaskState): StepKind | null {
  const { attempt, work } = task;
  if (task.skipRequested) return 'skip';
  if (attempt?.submission?.prepared) return 'land';
  if (task.status !== 'pending' && task.status !== 'running') return null;
  if (!attempt || !work) return 'begin';
  if (needsSetup(state, work.worktree)) return 'setup';
  if (attempt.submission) return attempt.submission.stage;
  if (pendingCall(attempt)) return 'tool';
  return attempt.compactionDue ? 'compact' : 'ask';
}

export function phaseOf(state: SessionState, task: TaskState): Phase | null {
  if (task.status !== 'running') return null;
  const step = nextStep(state, task);
  return step === 'setup' || step === 'check' || step === 'review' || step === 'land' ? step : 'work';
}

/** Names an iteration of an attempt. Lanes interleave, so no part of it counts across tasks. */
export function stepOf(task: TaskState, ...parts: (string | number)[]): string {
  return [task.id, task.attempts, task.iteration, ...parts].join('/');
}
