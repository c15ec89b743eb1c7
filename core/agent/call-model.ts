// One model call, for any role: paid for once, within the cap, and tried again while a fault passes.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Endpoint } from '../inputs/settings/model';
import { bytesOf, estimateTokens } from '../llm/size';
import type { Fault, Message, Reply, ToolSpec } from '../llm/types';
import { allowance, capReached, settleLostRequests } from '../session/budget';
import type { LiveSession } from '../session/live-session';
import type { Cause, Reply as RecordedReply, Role } from '../session/record/events';
import type { MaybeEvent } from '../session/record/session-record';
import { type AttemptStep, holdEvent, type TaskStep, traceFields } from '../session/step';
import { isFree } from '../system/lock';
import { maskedData, type Secret } from '../text/api-keys';
import { faultEvents, replyEvent, type SentRequest } from './call-events';

export interface ModelCall {
  role: Role;
  key: string;
  iter: number;
  messages: Message[];
  tools: ToolSpec[];
  bytes: number;
  promptTokens: number;
  /** What follows from the reply, to be recorded with it. */
  consequences?: (reply: Reply) => MaybeEvent[];
}

const POLL_MS = 20;
const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 60_000;

export function endpointOf({ settings }: LiveSession, role: Role): Endpoint {
  return role === 'evaluator' ? settings.evaluator : settings.worker;
}

/**
 * The keys that a role's host is not to be sent. The evaluator is shown the worktree's files, which may hold any.
 * The worker's tool results are masked already, and all else that it is sent are the user's words and its own.
 */
function withheldFrom(session: LiveSession, role: Role): Secret[] {
  const secrets = role === 'evaluator' ? session.secrets : [session.settings.evaluator.apiKey];
  return secrets.filter((secret) => secret !== endpointOf(session, role).apiKey);
}

/** An endpoint that has not answered once in this run is more likely mistyped than down. */
function passes(session: LiveSession, role: Role, { kind }: Fault): boolean {
  const { baseUrl } = endpointOf(session, role);
  const hasAnswered = [...session.state.reached].some(
    (other) => endpointOf(session, other).baseUrl === baseUrl,
  );
  return kind === 'passing' || (kind === 'unreachable' && hasAnswered);
}

function backoffMs(faults: number, { retryAfterMs }: Fault): number {
  const jitter = 0.75 + Math.random() / 4;
  return Math.max(retryAfterMs ?? 0, Math.min(FIRST_BACKOFF_MS * 2 ** faults, LONGEST_BACKOFF_MS) * jitter);
}

export function providerFailure(role: Role, { model }: Endpoint, message: string): Cause {
  return { reason: 'provider_failure', detail: `The ${role} call to ${model} failed. ${message}` };
}

async function send(
  step: TaskStep,
  call: ModelCall,
  reservedUsd: number,
  maxOutputTokens: number,
): Promise<void> {
  const { session, task, signal } = step;
  const { role, key, iter, tools, promptTokens } = call;
  const messages = maskedData(call.messages, withheldFrom(session, role));
  const endpoint = endpointOf(session, role);
  let tries = 1;
  while (session.record.has('model_request', `${key}#${tries}`)) tries++;
  const sent: SentRequest = {
    endpoint,
    role,
    iter,
    key,
    id: `${key}#${tries}`,
    tries,
    promptTokens,
    reservedUsd,
  };

  session.requestsInFlight.add(sent.id);
  try {
    const reservation = { phase: role, reserved_usd: reservedUsd, request_bytes: call.bytes };
    session.append({
      type: 'model_request',
      payload: { step: sent.id, ...traceFields(step, iter), ...reservation },
    });
    const request = { messages, tools, maxOutputTokens, sessionId: session.id };
    const outcome = await session.deps.complete(endpoint, request, signal, session.launch.env);
    // An append gives up on a lock that a suspended command holds, and this reply has been paid for.
    while (!isFree(session.paths.events) && !signal.aborted) await sleep(POLL_MS);
    if (outcome.kind === 'reply') {
      return session.append(replyEvent(step, sent, outcome), ...(call.consequences?.(outcome) ?? []));
    }
    const retryInMs = passes(session, role, outcome) ? backoffMs(task.retry?.count ?? 0, outcome) : null;
    const isFinal = outcome.kind === 'final' || (outcome.kind === 'unreachable' && retryInMs === null);
    session.append(
      ...faultEvents(step, sent, outcome, retryInMs),
      isFinal && holdEvent(task, providerFailure(role, endpoint, outcome.message)),
    );
  } finally {
    session.requestsInFlight.delete(sent.id);
  }
}

/** Returns with the outcome in the record: a reply, an overflow or a hold on the task. Or with none, if the step is cut. */
export async function callModel(step: TaskStep, call: ModelCall): Promise<void> {
  const { session, task, signal } = step;
  const { state, record } = session;
  const isCut = (): boolean => signal.aborted || session.halted || session.draining.aborted;
  settleLostRequests(session);

  while (!isCut() && !record.has('model_call', call.key)) {
    const granted = allowance(state, endpointOf(session, call.role), call.promptTokens);
    if (granted.kind === 'refused') return session.append(holdEvent(task, capReached(state, granted.usd)));
    if (granted.kind === 'wait' || (task.retry && Date.parse(task.retry.at) > Date.now())) {
      await sleep(POLL_MS);
    } else {
      await send(step, call, granted.usd, granted.maxOutputTokens);
      if (!task.retry) return;
    }
  }
}

/** A call outside the worker's conversation. Null if there is no reply yet: the step is then taken again, or waits. */
export async function askOnce(
  step: AttemptStep,
  call: Pick<ModelCall, 'role' | 'key' | 'messages' | 'tools'>,
): Promise<RecordedReply | null> {
  const bytes = bytesOf(call.messages);
  await callModel(step, { ...call, iter: step.task.iteration, bytes, promptTokens: estimateTokens(bytes) });
  return step.attempt.replies.get(call.key) ?? null;
}
