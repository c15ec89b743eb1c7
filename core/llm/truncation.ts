import type { Message } from './types';

export interface PromptSize {
  /** The sum of `promptBytes` over the messages sent. */
  bytes: number;
  /** What the server says that it read. */
  promptTokens: number;
}

/** No server's window is smaller, so a lower count says nothing about one. */
const SMALLEST_WINDOW = 1500;
const TELLING_GROWTH_BYTES = 200;
/** A truncated prompt hovers just under the window. A deeper fall has other causes, such as a cache. */
const PLATEAU = 0.85;
/** Code and prose take 3 to 5 bytes a token. */
const SUSPECT_BYTES_PER_TOKEN = 8;

/** A message's size as JSON, less its reasoning, which servers are free to leave out of the prompt. */
export function promptBytes(message: Message): number {
  const { role, content, tool_calls } = message as Record<string, unknown>;
  const calls = (tool_calls as { function: unknown }[] | undefined)?.map((call) => call.function);
  return Buffer.byteLength(JSON.stringify({ role, content, calls }));
}

/**
 * Why the session cannot go on, if the server drops part of the prompt without saying so. It takes two signs
 * together: the count has stopped growing, and it is far too low for the text. Text that compresses well
 * shows only the second, and a change of tokenizer behind a router only the first.
 */
export function truncationWarning(previous: PromptSize | null, current: PromptSize): string | null {
  if (!previous || current.promptTokens < SMALLEST_WINDOW) return null;
  const stoppedGrowing =
    current.bytes - previous.bytes >= TELLING_GROWTH_BYTES &&
    current.promptTokens <= previous.promptTokens &&
    current.promptTokens >= previous.promptTokens * PLATEAU;
  if (!stoppedGrowing || current.bytes / current.promptTokens < SUSPECT_BYTES_PER_TOKEN) return null;
  return (
    `The server is silently truncating the prompt: it grew from ${previous.bytes} to ${current.bytes} bytes, ` +
    `yet the tokens read went from ${previous.promptTokens} to ${current.promptTokens}. ` +
    "Raise the server's context window (for Ollama, OLLAMA_CONTEXT_LENGTH=64000 or more) " +
    'and set TILTH_CONTEXT_TOKENS to the same number.'
  );
}
