// What events do to the session as a whole: its runs, plan and stops.
import { z } from 'zod';
import type { Task } from '../../inputs/feature/model';
import type { Cause, SessionEvent } from './events';
import type { Effects } from './fold';
import { newWork, type SessionState, taskIn, WORKSPACE } from './state';

const TilthLimits = z.object({
  max_token_dollar_spend: z.number(),
  max_wall_clock_minutes: z.number(),
  max_iterations_per_task: z.number(),
  max_evaluator_calls_per_task: z.number(),
});

function adopt(state: SessionState, spec: Task): void {
  const task = taskIn(state, spec.id);
  task.spec = spec;
  if (task.status !== 'done' || !task.given) task.title = spec.title;
}

function beginRun(
  state: SessionState,
  payload: SessionEvent<'session_start' | 'session_resume'>['payload'],
): void {
  state.terms = payload.terms ?? state.terms;
  state.models = {
    worker: payload.worker_model ?? state.models.worker,
    evaluator: payload.evaluator_model ?? state.models.evaluator,
  };
  state.halt = state.stop = null;
  state.reached.clear();
  state.revision++;
}

export const causeOf = ({ reason, detail, next }: Cause): Cause => ({ reason, detail, next });

/** Earlier releases ended a baseline's words with an exception, and gave its command as the one to go on with. */
function withoutWaiver(cause: Cause): Cause {
  const { reason, detail, next } = cause;
  return reason === 'baseline' && next ? { reason, detail: `${detail} \`${next}\`` } : cause;
}

export const sessionEffects: Effects = {
  session_start(state, payload, ts) {
    const { format, source = '', feature_dir = '', branch = '', base = null, target = null } = payload;
    Object.assign(state, {
      format,
      source,
      featureDir: feature_dir,
      branch,
      base,
      target,
      tip: base,
      startedAt: ts,
    });
    const old = TilthLimits.safeParse(payload.limits).data;
    if (old) {
      const limits = {
        ...state.terms.limits,
        usd: old.max_token_dollar_spend,
        minutes: old.max_wall_clock_minutes,
        iterations: old.max_iterations_per_task,
        evaluations: old.max_evaluator_calls_per_task,
      };
      state.terms = { ...state.terms, limits, configured: limits };
    }
    beginRun(state, payload);
  },
  session_resume(state, payload) {
    state.run++;
    beginRun(state, payload);
  },
  record_upgraded(state, payload) {
    const { format, source, feature_dir, branch, archived, started_at } = payload;
    Object.assign(state, {
      format,
      source,
      featureDir: feature_dir,
      branch,
      archived,
      startedAt: started_at,
    });
    state.progress = [...payload.progress];
    state.usage = { ...state.usage, ...structuredClone(payload.usage) };
    // No workflow stands behind such a record, so one that says "running" was cut.
    const reason = payload.finished ? 'all_done' : 'interrupted';
    state.stop ??= { reason, ts: state.lastEventAt, runningMs: null };
    state.notified = state.baselineSettled = true;
    for (const { id, title, status } of payload.tasks) {
      const task = Object.assign(taskIn(state, id), { title, status });
      const leftWork = status === 'failed' || (status === 'pending' && task.tally.iterations > 0);
      if (leftWork) task.work = newWork(WORKSPACE, null);
    }
  },
  target_set(state, { base, target }) {
    Object.assign(state, { base, target });
  },
  plan_read(state, { feature, project, context }) {
    state.plan = { feature, project, context };
    for (const task of state.tasks.values()) task.spec = null;
    for (const spec of [...feature.tasks, ...state.added]) adopt(state, spec);
    for (const task of state.tasks.values()) {
      if (!task.spec && task.status === 'pending' && !task.work) state.tasks.delete(task.id);
    }
    state.revision++;
  },
  task_added(state, { task }) {
    state.added.push(task);
    adopt(state, task);
  },
  caps_changed(state, payload) {
    const limits = { ...state.terms.limits };
    for (const cap of ['usd', 'minutes', 'iterations', 'evaluations', 'parallel'] as const) {
      limits[cap] = payload[cap] ?? limits[cap];
    }
    state.terms = { ...state.terms, limits };
    state.revision++;
  },
  stop_requested(state, payload) {
    state.halt ??= causeOf(payload);
    state.revision++;
  },
  stop(state, payload, ts) {
    state.stop = { ...withoutWaiver(causeOf(payload)), ts, runningMs: payload.running_ms ?? null };
    state.halt = null;
    state.notified = false;
    state.revision++;
  },
  notified(state) {
    state.notified = true;
  },
  cleanup_started(state, { command }) {
    state.closing = command;
    state.revision++;
  },
  archived(state) {
    state.archived = true;
    state.closing = null;
    state.revision++;
  },
  check_run(state, { name, run, fingerprint, passed, reused, outcome, duration_ms, output }) {
    if (passed)
      state.passedChecks.set(fingerprint, {
        name,
        run,
        fingerprint,
        passed,
        reused,
        outcome,
        duration_ms,
        output,
      });
  },
  baseline(state, { passed }) {
    state.baselineSettled = passed || state.terms.allow_failing;
  },
  proof(state, { commit, target, target_tip, checks, checks_digest, verdicts, unreviewed }) {
    state.proof = { commit, target, target_tip, checks, checks_digest, verdicts, unreviewed };
  },
};
