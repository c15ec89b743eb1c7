// What the end of a model request puts in the record.
import type { Endpoint } from '../inputs/settings/model';
import { costOf } from '../llm/pricing';
import { BYTES_PER_TOKEN } from '../llm/size';
import type { Fault, Reply, Usage } from '../llm/types';
import type { NewEvent, Role } from '../session/record/events';
import type { MaybeEvent } from '../session/record/session-record';
import { totalOf } from '../session/record/state';
import { type TaskStep, traceFields } from '../session/step';

export interface SentRequest {
  endpoint: Endpoint;
  role: Role;
  iter: number;
  /** Names the call, and `id` this try at it. */
  key: string;
  id: string;
  tries: number;
  promptTokens: number;
  reservedUsd: number;
}

function billing(
  step: TaskStep,
  sent: SentRequest,
  usage: Usage,
): Extract<NewEvent, { type: 'model_call' }>['payload'] {
  const { usd, estimated } = costOf(sent.endpoint, usage);
  return {
    ...traceFields(step, sent.iter),
    phase: sent.role,
    request: sent.id,
    call_attempt: sent.tries,
    prompt_tokens: usage.prompt,
    eval_tokens: usage.output,
    cached_tokens: usage.cached,
    reasoning_tokens: usage.reasoning,
    cost: usd,
    cost_estimated: estimated,
    tokens_used_total: totalOf(step.session.state.usage).total + usage.prompt + usage.output,
  };
}

function estimatedUsage(sent: SentRequest, { message }: Reply): Usage {
  const output = Math.ceil(Buffer.byteLength(JSON.stringify(message)) / BYTES_PER_TOKEN);
  return { prompt: sent.promptTokens, output, cached: 0, cacheWrite: 0, reasoning: 0, reportedUsd: null };
}

export function replyEvent(step: TaskStep, sent: SentRequest, reply: Reply): NewEvent {
  const { message, text, reasoning, calls } = reply;
  return {
    type: 'model_call',
    payload: {
      step: sent.key,
      ...billing(step, sent, reply.usage ?? estimatedUsage(sent, reply)),
      health: 'ok',
      finish_reason: reply.finishReason,
      model: reply.model,
      response_id: reply.responseId,
      reply: { message, text, reasoning, calls },
    },
  };
}

export function faultEvents(
  step: TaskStep,
  sent: SentRequest,
  fault: Fault,
  retryInMs: number | null,
): MaybeEvent[] {
  const { kind, message, usage, mayBeBilled } = fault;
  return [
    usage && { type: 'model_call', payload: { step: sent.id, ...billing(step, sent, usage), health: kind } },
    {
      type: 'model_fault',
      payload: {
        step: sent.id,
        ...traceFields(step, sent.iter),
        phase: sent.role,
        fault: kind,
        message,
        unconfirmed_usd: mayBeBilled && !usage ? sent.reservedUsd : 0,
        retry_at: retryInMs === null ? undefined : new Date(Date.now() + retryInMs).toISOString(),
      },
    },
  ];
}
