// What events do to a task in flight: its conversation, its calls, and its submission to be done.
import type { Call, EventType, SessionEvent } from './events';
import type { Effects } from './fold';
import { type Attempt, type SessionState, taskIn, type TaskState } from './state';

/** Tells one call from another, whatever its id. */
export const signatureOf = ({ name, args }: Call): string => JSON.stringify([name, args]);

/** Applies only within an attempt, which the events of Tilth 0.2 never open. */
function inAttempt<Payload extends SessionEvent<EventType>['payload'] & { task_id: string }>(
  effect: (attempt: Attempt, payload: Payload, task: TaskState, ts: string) => void,
): (state: SessionState, payload: Payload, ts: string) => void {
  return (state, payload, ts) => {
    const task = taskIn(state, payload.task_id);
    if (task.attempt) effect(task.attempt, payload, task, ts);
  };
}

function addNote(attempt: Attempt, { content }: { content: string }): void {
  (attempt.turns.at(-1) ?? attempt).notes.push(content);
}

export const attemptEffects: Effects = {
  prompt_assembled(state, { task_id, role, content, system }) {
    const task = taskIn(state, task_id);
    if (role !== 'worker' || system === undefined || !task.given) return;
    task.attempt = {
      task: task.given,
      system,
      opening: content,
      notes: [],
      turns: [],
      quietReplies: 0,
      evaluations: 0,
      failedCalls: [],
      openCall: null,
      submission: null,
      replies: new Map(),
      prompts: [],
      compactionDue: false,
      compactions: 0,
      overflows: 0,
    };
  },
  model_call(state, { task_id, iter, phase, step = '', request = '', reply, prompt_tokens }) {
    const task = taskIn(state, task_id);
    const { attempt } = task;
    if (phase === 'worker' && (reply || !attempt)) task.iteration = iter;
    if (!attempt || !reply) return;
    task.retry = null;
    if (phase !== 'worker') {
      attempt.replies.set(step, reply);
      return;
    }
    attempt.turns.push({ reply, results: [], notes: [] });
    attempt.quietReplies = reply.calls.length > 0 ? 0 : attempt.quietReplies + 1;
    attempt.overflows = 0;
    attempt.replies.clear();
    const bytes = state.requests.get(request)?.request_bytes ?? 0;
    attempt.prompts = [...attempt.prompts.slice(-1), { bytes, promptTokens: prompt_tokens }];
  },
  model_fault: inAttempt((attempt, { fault, phase, message, retry_at }, task) => {
    task.retry = retry_at ? { message, at: retry_at, count: (task.retry?.count ?? 0) + 1 } : null;
    if (fault !== 'overflow') return;
    attempt.overflows++;
    if (phase === 'worker') attempt.compactionDue = true;
  }),
  nudge: inAttempt<SessionEvent<'nudge'>['payload']>(addNote),
  steer_delivered: inAttempt<SessionEvent<'steer_delivered'>['payload']>(addNote),
  worker_told: inAttempt<SessionEvent<'worker_told'>['payload']>(addNote),
  compaction_due: inAttempt((attempt) => {
    attempt.compactionDue = true;
  }),
  compacted: inAttempt((attempt, { content, dropped_turns }) => {
    attempt.turns.splice(0, dropped_turns);
    Object.assign(attempt, { notes: [content], prompts: [], compactionDue: false });
    attempt.compactions++;
  }),
  tool_call: inAttempt((attempt, payload, { work }) => {
    attempt.openCall = payload;
    if (work && payload.tool === 'bash') work.unsaved = true;
  }),
  tool_result: inAttempt((attempt, { call: index = 0, result = '', failed }, { work }) => {
    const turn = attempt.turns.at(-1);
    const call = turn?.reply.calls[index];
    if (!turn || !call) return;
    turn.results[index] = result;
    const edit = { ...call, writes: attempt.openCall?.writes };
    if (edit.writes && !failed) work?.editsSince.push(edit);
    if (work && call.name === 'bash') work.unsaved = true;
    attempt.failedCalls = failed ? [...attempt.failedCalls.slice(-9), signatureOf(call)] : [];
    attempt.openCall = attempt.submission = null;
  }),
  case_submitted: inAttempt((attempt, payload) => {
    attempt.submission = {
      stage: 'check',
      case: payload.case,
      tree: payload.tree,
      checks: [],
      prepared: null,
    };
  }),
  checks_passed: inAttempt(({ submission }, { checks }) => {
    if (submission) Object.assign(submission, { stage: 'review', checks });
  }),
  evaluator_verdict: inAttempt((attempt, payload, task, ts) => {
    const { step, iter, diff_summary, verdict, rejection_category, concern, evidence, next_step } = payload;
    const judged = { verdict, rejection_category, concern, evidence, next_step };
    task.ledger.push({ ts, iter, diff_summary, case: attempt.submission?.case, verdict: judged, step });
    attempt.evaluations++;
    attempt.overflows = 0;
    if (attempt.submission && verdict === 'accept') attempt.submission.stage = 'land';
  }),
  task_rebased: inAttempt(({ submission }, { tree }) => {
    if (submission) Object.assign(submission, { tree, prepared: null });
  }),
  commit_prepared: inAttempt(({ submission }, { sha, parent }) => {
    if (submission) submission.prepared = { sha, parent };
  }),
};
