import type { Endpoint } from '../../inputs/settings/model';
import { digest } from '../../text/digest';
import { hostOf, LIMIT_FIELDS, ownOutputLimit } from '../endpoint';
import type { Message, ModelRequest, Reply } from '../transcript';
import { dialectOf } from './dialects';
import { ChatBlocks } from './wire';

/** Several providers refuse an assistant message with neither text nor calls. */
const NO_TEXT = '(no reply)';
const PORTABLE_ID = /^[\w-]{1,40}$/;

/** The provider's own blocks of a reply, or null if another model, host or protocol wrote it. */
function ownBlocks({ native }: Reply, host: string, model: string): ChatBlocks | null {
  const isOwn = native?.protocol === 'chat' && native.model === model && native.host === host;
  return isOwn ? ChatBlocks.parse(native.blocks) : null;
}

/** A message comes out the same in every request to one endpoint, so the provider's cache applies. */
function chatMessages(endpoint: Endpoint, messages: Message[]): object[] {
  const { messageDefaults, foreignCallFields } = dialectOf(endpoint);
  const host = hostOf(endpoint);
  const sentIds = new Map<string, string>();
  return messages.map((message) => {
    if (message.role === 'tool')
      return { role: 'tool', tool_call_id: sentIds.get(message.callId), content: message.content };
    if (message.role !== 'assistant') return message;

    const { text, calls } = message.reply;
    const own = ownBlocks(message.reply, host, endpoint.model);
    const toolCalls = calls.map(({ id, name, args, problem }, at) => {
      const kept = own?.tool_calls[at];
      sentIds.set(id, own || PORTABLE_ID.test(id) ? id : `call_${digest(id, 24)}`);
      return {
        id: sentIds.get(id),
        type: 'function',
        // An illegal name or broken arguments would fail this request and every later one.
        function: {
          name: name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
          arguments:
            !problem && kept?.function.arguments.trim() ? kept.function.arguments : JSON.stringify(args),
        },
        ...(own ? { extra_content: kept?.extra_content } : foreignCallFields),
      };
    });
    return {
      role: 'assistant',
      content: text.trim() ? text : calls.length > 0 ? null : NO_TEXT,
      ...messageDefaults,
      ...own,
      tool_calls: calls.length > 0 ? toolCalls : undefined,
    };
  });
}

export function requestBody(endpoint: Endpoint, request: ModelRequest): Record<string, unknown> {
  const dialect = dialectOf(endpoint);
  const body: Record<string, unknown> = {
    stream: true,
    stream_options: { include_usage: true },
    ...dialect.requestDefaults?.(request),
    ...endpoint.extraBody,
  };

  // Spend was reserved for one answer of this length from this model, so the extra body changes none of them.
  const dropped = [
    ...LIMIT_FIELDS,
    'n',
    'tools',
    ...Object.keys(body).filter((field) => body[field] === null),
  ];
  // Providers refuse options for a feature that is not in use.
  if (!body.stream) dropped.push('stream_options');
  if (request.tools.length === 0) dropped.push('tool_choice', 'parallel_tool_calls');
  for (const field of dropped) delete body[field];

  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  return {
    ...body,
    model: endpoint.model,
    [dialect.limitField]: Math.min(request.maxOutputTokens, ownOutputLimit(endpoint) ?? Infinity),
    ...(tools.length > 0 && { tools }),
    messages: chatMessages(endpoint, request.messages),
  };
}
