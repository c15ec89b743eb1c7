import type { Endpoint } from '../../inputs/settings/model';
import { hostOf } from '../endpoint';
import { MOST_CALLS } from '../stream';
import type { Completion, Message, ToolCall } from '../transcript';
import type { Draft } from './draft';
import { type ChatBlocks, parseJson } from './wire';

const QUOTED_CHARACTERS = 200;
const TOO_MANY_CALLS = {
  args: {},
  problem: `Your reply had over ${MOST_CALLS} tool calls, so none of them was run. Send far fewer at a time.`,
};

export function toCompletion(draft: Draft, endpoint: Endpoint, history: Message[]): Completion {
  const uniqueId = idMaker(history);
  // One call of a refused reply is kept, so that its result can tell the model why.
  const sent = draft.hasTooManyCalls ? draft.calls.slice(0, 1) : draft.calls;
  const calls = sent.map((call): ToolCall => {
    const mayBeCut = draft.finishReason === 'length' && call === sent.at(-1);
    const content = draft.hasTooManyCalls ? TOO_MANY_CALLS : readArguments(call.arguments, mayBeCut);
    return { id: uniqueId(call.id), name: call.name, ...content };
  });
  const blocks: ChatBlocks = {
    ...draft.thinking,
    tool_calls: sent.map((call) => ({
      function: { arguments: call.arguments },
      extra_content: call.extraContent,
    })),
  };
  return {
    kind: 'reply',
    text: draft.text,
    reasoning: draft.reasoning,
    calls,
    native: { protocol: 'chat', host: hostOf(endpoint), model: endpoint.model, blocks },
    finishReason: draft.finishReason,
    model: draft.model || endpoint.model,
    responseId: draft.id,
    usage: draft.usage,
  };
}

/** Keeps an id as it came, unless it is empty or the conversation has it already. */
function idMaker(history: Message[]): (sent: string) => string {
  const taken = new Set(['']);
  for (const message of history) if (message.role === 'tool') taken.add(message.callId);
  return (sent) => {
    let id = sent;
    for (let n = 0; taken.has(id); n++) id = `call_${history.length}_${n}`;
    taken.add(id);
    return id;
  };
}

function readArguments(json: string, mayBeCut: boolean): Pick<ToolCall, 'args' | 'problem'> {
  const value = json.trim() || mayBeCut ? parseJson(json) : {};
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) {
    return { args: value as Record<string, unknown>, problem: null };
  }
  return { args: {}, problem: `This call was not run. ${explain(json, value, mayBeCut)}` };
}

/** Broken arguments go back to the model as `{}`, so this shows it what it sent. */
function explain(json: string, value: unknown, mayBeCut: boolean): string {
  const sent = `They began: ${json.slice(0, QUOTED_CHARACTERS)}`;
  if (value !== undefined) return `Its arguments must be one JSON object with named fields. ${sent}`;
  const remedy = 'Send less in one call: write a long file in several parts.';
  if (mayBeCut) return `Its arguments were cut off at the output limit. ${remedy}`;
  return `Its arguments were not valid JSON. Send one JSON object. If they were cut off: ${remedy} ${sent}`;
}
