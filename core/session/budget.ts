// The spend cap. Money is reserved in the record before a call is sent, and settled when it ends.
import type { Endpoint } from '../inputs/settings/model';
import { outputLimit, priceOf } from '../llm/pricing';
import { dollars } from '../text/format';
import type { LiveSession } from './live-session';
import type { Cause } from './record/events';
import { type SessionState, totalOf } from './record/state';

const SMALLEST_OUTPUT = 4096;
/** Ten calls at $0.10 fit a cap of $1, whatever floats make of their sum. */
const ROUNDING = 1e-9;

export interface Grant {
  kind: 'granted';
  usd: number;
  maxOutputTokens: number;
}

type Allowance =
  | Grant
  /** The call would fit but for what other lanes have reserved. */
  | { kind: 'wait' }
  | { kind: 'refused'; usd: number };

export function allowance(state: SessionState, endpoint: Endpoint, promptTokens: number): Allowance {
  const price = priceOf(endpoint);
  const promptUsd = (promptTokens * price.input) / 1e6;
  const dearest = state.dearestCall.get(endpoint.model) ?? 0;
  const costOf = (outputTokens: number): number =>
    Math.max(dearest, promptUsd + (outputTokens * price.output) / 1e6);

  const left = state.terms.limits.usd - totalOf(state.usage).cost - state.unconfirmedUsd + ROUNDING;
  const reserved = [...state.requests.values()].reduce((all, request) => all + request.reserved_usd, 0);
  const full = outputLimit(endpoint);
  const least = costOf(Math.min(full, SMALLEST_OUTPUT));
  if (costOf(full) <= left - reserved) return { kind: 'granted', usd: costOf(full), maxOutputTokens: full };
  if (least > left) return { kind: 'refused', usd: least };
  if (reserved > 0) return { kind: 'wait' };
  const maxOutputTokens = Math.floor(((left - promptUsd) * 1e6) / price.output);
  return { kind: 'granted', usd: costOf(maxOutputTokens), maxOutputTokens };
}

export function capReached(state: SessionState, neededUsd: number): Cause {
  const { usd: cap } = state.terms.limits;
  const spent = totalOf(state.usage).cost + state.unconfirmedUsd;
  const items = [
    ...Object.entries(state.usage).map(([role, { cost }]) => [role, cost] as const),
    ['calls cut before their cost was known', state.unconfirmedUsd] as const,
  ];
  const onWhat = items.filter(([, usd]) => usd > 0).map(([item, usd]) => `${item} ${dollars(usd)}`);
  const raised = Math.ceil(Math.max(cap * 2, spent + neededUsd * 2) * 100) / 100;
  return {
    reason: 'token_cap',
    detail:
      `Spent ${dollars(spent)} of ${dollars(cap)}${onWhat.length > 0 ? ` (${onWhat.join(', ')})` : ''}. ` +
      `The next call could cost ${dollars(neededUsd)}, which does not fit.`,
    next: `tilth resume ${state.id} --usd ${raised}`,
  };
}

/** A call that was in flight when a worker died may have been billed, so its reservation stays counted. */
export function settleLostRequests(session: LiveSession): void {
  const lost = [...session.state.requests].filter(([step]) => !session.requestsInFlight.has(step));
  for (const [step, { task_id, iter, conversation, phase, reserved_usd }] of lost) {
    const message = 'The call was in flight when the worker stopped.';
    session.append({
      type: 'model_fault',
      payload: {
        step,
        task_id,
        iter,
        conversation,
        phase,
        fault: 'aborted',
        message,
        unconfirmed_usd: reserved_usd,
      },
    });
  }
}
