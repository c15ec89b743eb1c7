// What a session takes and tells from outside. These are plain values, so that the CLI need not load the workflow SDK.
import type { QueryDefinition, SignalDefinition } from '@temporalio/workflow';
import type { Caps } from '../core/inputs/settings/model';
import type { StopReason } from '../core/session/record/events';
import type { SessionFacts, TaskFacts } from '../core/session/record/facts';

export interface WorkflowStatus {
  id: string;
  state: SessionFacts['state'];
  stop: StopReason | null;
  tasks: Pick<TaskFacts, 'id' | 'status' | 'phase' | 'iteration' | 'commit'>[];
  spend_usd: number;
  tokens: number;
  caps: Caps | null;
}

const signal = <Args extends unknown[] = []>(name: string): SignalDefinition<Args> =>
  ({ type: 'signal', name }) as SignalDefinition<Args>;

export const statusQuery = { type: 'query', name: 'status' } as QueryDefinition<WorkflowStatus>;

export const pauseSignal = signal('pause');
export const resumeSignal = signal('resume');
export const setCapsSignal = signal<[Partial<Caps>]>('setCaps');
export const skipSignal = signal<[string]>('skip');

/** Read the record again and rejoin the steps in flight: the CLI has written to it, or the worker is new. */
export const syncSignal = signal('sync');
