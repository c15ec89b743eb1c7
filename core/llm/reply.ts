import type { Endpoint } from '../inputs/settings/model';
import { dialectOf } from './dialects';
import type { Draft, DraftCall } from './draft';
import { MOST_CALLS } from './limits';
import type { Message, Reply, ToolCall } from './types';
import { parseJson } from './wire';

/** Several providers refuse an assistant message with neither text nor calls. */
const NO_TEXT = '(no reply)';
const QUOTED_CHARACTERS = 200;
const TOO_MANY_CALLS = {
  args: {},
  problem: `Your reply had over ${MOST_CALLS} tool calls, so none of them was run. Send far fewer at a time.`,
};

/** Turns a finished draft into a reply whose message any provider takes back. */
export function toReply(draft: Draft, endpoint: Endpoint, history: Message[]): Reply {
  const uniqueId = idMaker(history);
  // Of a refused reply one call is kept, whose result tells the model why.
  const isRefused = draft.hasTooManyCalls;
  const read = (isRefused ? draft.calls.slice(0, 1) : draft.calls).map((sent) => {
    const mayBeCut = draft.finishReason === 'length' && sent === draft.calls.at(-1);
    const content = isRefused ? TOO_MANY_CALLS : readArguments(sent.arguments, mayBeCut);
    const call = { id: uniqueId(sent.id), name: sent.name, ...content };
    return { call, stored: storedCall(call, sent) };
  });
  const blankContent = read.length > 0 ? null : NO_TEXT;
  return {
    kind: 'reply',
    message: {
      role: 'assistant',
      content: draft.text.trim() ? draft.text : blankContent,
      ...dialectOf(endpoint).messageDefaults,
      ...draft.thinking,
      ...(read.length > 0 && { tool_calls: read.map(({ stored }) => stored) }),
    },
    text: draft.text,
    reasoning: draft.reasoning,
    calls: read.map(({ call }) => call),
    finishReason: draft.finishReason,
    model: draft.model || endpoint.model,
    responseId: draft.id,
    usage: draft.usage,
  };
}

/** Keeps an id as it came, unless it is empty or the conversation has it already. */
function idMaker(history: Message[]): (sent: string) => string {
  const taken = new Set(['']);
  for (const message of history) if (message.role === 'tool') taken.add(message.tool_call_id);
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

/** History holds `{}` in place of broken arguments, so the model is shown what it sent. */
function explain(json: string, value: unknown, mayBeCut: boolean): string {
  const sent = `They began: ${json.slice(0, QUOTED_CHARACTERS)}`;
  if (value !== undefined) return `Its arguments must be one JSON object with named fields. ${sent}`;
  const remedy = 'Send less in one call: write a long file in several parts.';
  if (mayBeCut) return `Its arguments were cut off at the output limit. ${remedy}`;
  return `Its arguments were not valid JSON. Send one JSON object. If they were cut off: ${remedy} ${sent}`;
}

/** Broken arguments or an illegal name in history would fail every later request. */
function storedCall({ id, name, problem }: ToolCall, sent: DraftCall): object {
  return {
    id,
    type: 'function',
    function: {
      name: name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
      arguments: problem || !sent.arguments.trim() ? '{}' : sent.arguments,
    },
    ...(sent.extraContent !== undefined && { extra_content: sent.extraContent }),
  };
}
