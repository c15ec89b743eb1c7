export interface ToolCall {
  id: string;
  name: string;
  args: Record<string, unknown>;
  /** Words for the model when the arguments were cut, not JSON or not an object; `args` is then empty. */
  problem: string | null;
}

/** Ready to be stored as JSON and sent back as it is, with its reasoning fields and signatures. */
export type AssistantMessage = { role: 'assistant' } & Record<string, unknown>;

export type Message =
  | { role: 'system' | 'user'; content: string }
  | AssistantMessage
  | { role: 'tool'; tool_call_id: string; content: string };

export interface ToolSpec {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** Token counts. `prompt` includes `cached` and `cacheWrite`; `output` includes `reasoning`. */
export interface Usage {
  prompt: number;
  output: number;
  cached: number;
  cacheWrite: number;
  reasoning: number;
  reportedUsd: number | null;
}

export interface ModelRequest {
  messages: Message[];
  tools: ToolSpec[];
  maxOutputTokens: number;
  sessionId: string;
}

export interface Reply {
  kind: 'reply';
  message: AssistantMessage;
  text: string;
  reasoning: string;
  calls: ToolCall[];
  finishReason: string;
  model: string;
  responseId: string;
  usage: Usage | null;
}

export interface Fault {
  kind: 'passing' | 'unreachable' | 'final' | 'overflow' | 'aborted';
  /** The provider's own words, on one line and without the key. */
  message: string;
  retryAfterMs: number | null;
  usage: Usage | null;
  /** The request may have been worked on. False for an HTTP error status, or when nothing was sent. */
  mayBeBilled: boolean;
}
