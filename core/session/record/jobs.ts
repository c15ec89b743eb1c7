// A job is one run of `done` or `accept`: asked for in the record, and carried out by a workflow of its own.
import type { AcceptStage, Approval, Cause, CheckResult, NewEvent, Proof } from './events';
import type { SessionState } from './state';

export interface Run {
  /** Its workflow's id. */
  handle: string;
  ended: boolean;
  /** Why it stopped without finishing. */
  trouble: Cause | null;
}

export interface DoneJob extends Run {
  kind: 'done';
  /** The user has asked it to stop. */
  interrupted: boolean;
  /** Those that have ended so far. */
  checks: CheckResult[];
  proof: Proof | null;
}

export interface AcceptJob extends Run {
  kind: 'accept';
  approval: Approval;
  passed: AcceptStage[];
  /** What its stages have left for the user to do. */
  remaining: string[];
}

export type Job = DoneJob | AcceptJob;

export const PAUSED: Cause = { reason: 'interrupted', detail: 'Paused.' };

const HANDLE = /^(?<kind>done|accept)-\d+-(?<session>\d{8}-\d{6}-[0-9a-f]{6})$/;

export function nextHandle({ id, jobs }: SessionState, kind: Job['kind']): string {
  return `${kind}-${jobs.length + 1}-${id}`;
}

export function parseHandle(text: string): { kind: Job['kind']; session: string } | null {
  return (HANDLE.exec(text)?.groups as ReturnType<typeof parseHandle> | undefined) ?? null;
}

export function openJob({ jobs }: SessionState): Job | null {
  const last = jobs.at(-1);
  return last && !last.ended ? last : null;
}

export function jobEndEvent({ handle }: Job, trouble: Cause | null = null): NewEvent {
  return { type: 'errand_ended', payload: { step: handle, handle, trouble } };
}

/** While one of these is under way, or was cut, nothing else may change the session. */
export function commandUnderWay(state: SessionState): Job['kind'] | 'update' | null {
  return state.updating ? 'update' : (openJob(state)?.kind ?? null);
}

export const hasLanded = ({ passed }: AcceptJob): boolean => passed.includes('move');

export function lastAccept({ jobs }: SessionState): AcceptJob | undefined {
  return jobs.findLast((job) => job.kind === 'accept');
}

/** Whether the last accept moved the target and then stopped short. */
export function isHalfLanded(state: SessionState): boolean {
  const last = lastAccept(state);
  return !!last?.trouble && hasLanded(last);
}
