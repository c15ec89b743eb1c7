// The API keys, which must reach neither a command nor the record.
import type { Launch } from './launch';

/** Anything shorter is a placeholder such as `ollama`, and masking it would garble ordinary text. */
const SHORTEST_KEY = 12;

export const MASK = '[redacted]';

export function keysOf({ settings, env }: Pick<Launch, 'settings' | 'env'>): string[] {
  const keys = [
    settings?.worker.apiKey,
    settings?.evaluator.apiKey,
    env.TILTH_API_KEY,
    env.TILTH_EVALUATOR_API_KEY,
  ];
  return [...new Set(keys.filter((key): key is string => !!key))];
}

/** Those worth masking, longest first. */
export function realKeys(keys: string[]): string[] {
  return keys.filter((key) => key.length >= SHORTEST_KEY).sort((a, b) => b.length - a.length);
}

export function masked(text: string, keys: string[]): string {
  return realKeys(keys).reduce((result, key) => result.replaceAll(key, MASK), text);
}
