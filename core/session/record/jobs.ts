// Naming the runs of `done` and `accept`, and telling where they stand.
import type { Cause, NewEvent } from './events';
import type { AcceptJob, Job, SessionState } from './state';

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

export function jobEndEvent({ handle }: Job, failure: Cause | null = null): NewEvent {
  return { type: 'job_ended', payload: { step: handle, handle, failure } };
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
  return !!last?.failure && hasLanded(last);
}
