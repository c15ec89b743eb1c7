// How large a request is, before any provider has counted it.
import type { Endpoint } from '../inputs/settings/model';
import { contextWindow, outputLimit } from './pricing';
import { promptBytes, type PromptSize } from './truncation';
import type { Message } from './types';

/** Fewer than code and prose take, so that estimates err towards more tokens. */
export const BYTES_PER_TOKEN = 3;
/** For what has been added since a count, which may be dense output. */
const DENSE_BYTES_PER_TOKEN = 2;
/** The tools' definitions, at most. */
const OVERHEAD_TOKENS = 1200;
const USABLE_SHARE = 0.85;

export function bytesOf(messages: Message[]): number {
  return messages.reduce((all, message) => all + promptBytes(message), 0);
}

/** `counted` is an earlier prompt of the same conversation. */
export function estimateTokens(bytes: number, counted?: PromptSize): number {
  const grown = counted ? counted.promptTokens + (bytes - counted.bytes) / DENSE_BYTES_PER_TOKEN : 0;
  return Math.ceil(Math.max(bytes / BYTES_PER_TOKEN + OVERHEAD_TOKENS, grown));
}

/** The largest prompt to send, in tokens. */
export function promptRoom(endpoint: Endpoint): number {
  return (contextWindow(endpoint) - outputLimit(endpoint)) * USABLE_SHARE;
}

/** Each overflow halves what is sent. After this many, less would be of no use. */
export const MAX_OVERFLOWS = 8;
