import type { Completion } from '../../llm/transcript';
import type { NewEvent, RoleName } from '../../session/record/events';
import type { ConversationStep, traceFields } from '../../session/step';
import type { Tool } from '../tools/tool';
import { renderPrompt } from './prompts';

/** All that sets one agent apart from another. They share the loop, the budget, compaction and recovery. */
export interface Role {
  name: RoleName;
  /** One of these ends the role's turn. */
  tools: Tool[];
  /** Gives the events that follow a reply with no tool call. `nudge` makes the one that tells the model so. */
  onNoCall(step: ConversationStep, reply: Completion, nudge: (content: string) => NewEvent): NewEvent[];
  /** Gives the event that deals with the user's waiting messages, before the model is asked again. */
  onSteer(step: ConversationStep): NewEvent | null;
}

/** Opens the conversation `id` with the role's system prompt, unless the record has it already. */
export function openingEvent(
  { name }: Role,
  id: string,
  trace: ReturnType<typeof traceFields>,
  content: string,
): NewEvent {
  const prompt = { system: renderPrompt(`${name}/system`), content, chars: content.length, truncated: false };
  return {
    type: 'prompt_assembled',
    payload: { step: id, ...trace, conversation: id, role: name, ...prompt },
  };
}
