// What the workflow is told. It enters Temporal's history, so it holds ids and numbers alone.
import type { Limits } from '../../inputs/settings/model';
import { StopReason } from './events';
import { nextStep, pendingCall, type Phase, phaseOf, type StepKind } from './position';
import {
  type SessionState,
  tasksInOrder,
  type TaskState,
  type TaskStatus,
  totalOf,
  WORKSPACE,
} from './state';

export const TOOL_NAMES = [
  'bash',
  'read_file',
  'write_file',
  'edit_file',
  'glob',
  'grep',
  'submit_case',
  'report_blocked',
] as const;
export type ToolName = (typeof TOOL_NAMES)[number];

/** Where a task stands. A step does its work only while the task still stands there. */
export interface Position {
  attempt: number;
  iteration: number;
  next: StepKind | null;
  /** With `tool`: which call of the reply. */
  call?: number;
}

export interface TaskFacts extends Position {
  id: string;
  status: TaskStatus;
  phase: Phase | null;
  commit: string | null;
  dependsOn: string[] | null;
  /** Its unfinished work lies on the session's branch or in its worktree. */
  inWorkspace: boolean;
  /** Why it has failed or waits. */
  stop: StopReason | null;
  evaluations: number;
  quietReplies: number;
  tool?: ToolName;
}

export interface Totals {
  revision: number;
  spendUsd: number;
  tokens: number;
}

export interface SessionFacts extends Totals {
  stop: StopReason | null;
  /** A stop was asked for. */
  halted: boolean;
  notified: boolean;
  limits: Limits;
  tasks: TaskFacts[];
}

export function taskFacts(state: SessionState, task: TaskState): TaskFacts {
  const { attempt } = task;
  const next = nextStep(state, task);
  const call = next === 'tool' && attempt ? pendingCall(attempt) : null;
  return {
    id: task.id,
    status: task.status,
    phase: phaseOf(state, task),
    commit: task.commit,
    dependsOn: task.spec?.dependsOn ?? null,
    inWorkspace: task.work?.worktree === WORKSPACE,
    stop:
      task.held?.reason ?? (task.status === 'failed' ? StopReason.catch('error').parse(task.failure) : null),
    attempt: task.attempts,
    iteration: task.iteration,
    evaluations: attempt?.evaluations ?? 0,
    quietReplies: attempt?.quietReplies ?? 0,
    next,
    call: call?.index,
    // Any other name is the model's own text.
    tool: TOOL_NAMES.find((name) => name === call?.name),
  };
}

export function totals(state: SessionState): Totals {
  const { cost, total } = totalOf(state.usage);
  return { revision: state.revision, spendUsd: cost, tokens: total };
}

export function sessionFacts(state: SessionState): SessionFacts {
  return {
    ...totals(state),
    stop: state.stop?.reason ?? null,
    halted: state.halt !== null,
    notified: state.notified,
    limits: state.terms.limits,
    tasks: tasksInOrder(state).map((task) => taskFacts(state, task)),
  };
}

/** A decision holds for the revision of the record that it was made on. */
export interface SessionKey {
  session: string;
  revision: number;
}

export interface StepKey extends SessionKey, Position {
  task: string;
}
