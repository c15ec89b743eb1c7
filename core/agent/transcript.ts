// The worker's conversation, rebuilt from the record. Messages are only ever added, so a provider's cache applies.
import type { Message } from '../llm/types';
import type { Attempt, Turn } from '../session/record/state';

/** Some chat templates refuse two user messages in a row. */
const asOneMessage = (texts: string[]): Message[] =>
  texts.length > 0 ? [{ role: 'user', content: texts.join('\n\n') }] : [];

export function messagesOfTurn({ reply, results, notes }: Turn): Message[] {
  const answers = reply.calls.map((call, at): Message => ({
    role: 'tool',
    tool_call_id: call.id,
    content: results[at] ?? '',
  }));
  return [reply.message, ...answers, ...asOneMessage(notes)];
}

export function conversationOf({ system, opening, notes, turns }: Attempt): Message[] {
  return [
    { role: 'system', content: system },
    ...asOneMessage([opening, ...notes]),
    ...turns.flatMap(messagesOfTurn),
  ];
}
