// What events cost, and the counts that `summary.json` reports.
import type { Effects } from './fold';
import { taskIn } from './state';

function count(counts: Record<string, number>, name: string): void {
  // A model can call a tool "constructor" or "__proto__".
  const value = (Object.hasOwn(counts, name) ? (counts[name] ?? 0) : 0) + 1;
  Object.defineProperty(counts, name, { value, enumerable: true, writable: true, configurable: true });
}

export const tallyEffects: Effects = {
  model_request(state, payload) {
    state.requests.set(payload.step ?? '', payload);
  },
  model_call(state, payload) {
    const { task_id, phase, cost, request, reply } = payload;
    const { tally } = taskIn(state, task_id);
    for (const tokens of [state.usage[phase], tally.usage[phase]]) {
      tokens.prompt += payload.prompt_tokens;
      tokens.eval += payload.eval_tokens;
      tokens.total += payload.prompt_tokens + payload.eval_tokens;
      tokens.cached += payload.cached_tokens;
      tokens.reasoning += payload.reasoning_tokens;
      tokens.cost += cost;
    }
    if (phase === 'worker' && (reply || !request)) tally.iterations++;
    const model = state.models[phase === 'evaluator' ? 'evaluator' : 'worker'];
    state.dearestCall.set(model, Math.max(state.dearestCall.get(model) ?? 0, cost));
    state.someCostEstimated ||= payload.cost_estimated && cost > 0;
    state.requests.delete(request ?? '');
    state.reached.add(phase);
  },
  model_fault(state, { step = '', phase, fault, unconfirmed_usd }) {
    if (fault === 'passing') state.reached.add(phase);
    state.unconfirmedUsd += unconfirmed_usd;
    state.requests.delete(step);
  },
  tool_call(state, { task_id, tool }) {
    count(taskIn(state, task_id).tally.toolCalls, tool);
  },
  pre_tool_block(state, { task_id }) {
    taskIn(state, task_id).tally.blocks++;
  },
  evaluator_verdict(state, { task_id, verdict, rejection_category }) {
    const { tally } = taskIn(state, task_id);
    if (verdict === 'accept') tally.accepts++;
    else count(tally.rejections, rejection_category ?? 'unreadable');
  },
};
