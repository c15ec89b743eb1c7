// Finds and masks API keys, which must reach neither a command's environment nor the record.
import { z } from 'zod';
import { digest } from './digest';

/** A shorter key is a placeholder such as `ollama`, and masking it would garble ordinary text. */
export const SHORTEST_KEY = 12;
const START_CHARACTERS = 3;
const DIGEST_CHARACTERS = 12;

export const MASK = '[redacted]';

/** A fingerprint is enough to recognise a key in a text, and too little to spell it. */
export const Fingerprint = z.object({ start: z.string().min(1), length: z.number(), digest: z.string() });
export type Fingerprint = z.infer<typeof Fingerprint>;

/** A secret is a key to mask or, where the key is not at hand, its fingerprint. */
export type Secret = string | Fingerprint;

export const keyDigest = (key: string): string => digest(key, DIGEST_CHARACTERS);

export function fingerprintOf(key: string): Fingerprint {
  return { start: key.slice(0, START_CHARACTERS), length: key.length, digest: keyDigest(key) };
}

export const jsonEscaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Spells a key as plain text, inside JSON, and inside JSON twice over, as in a tool call that writes a JSON file. */
export function spellingsOf(key: string): string[] {
  if (key.length < SHORTEST_KEY) return [];
  return [...new Set([key, jsonEscaped(key), jsonEscaped(jsonEscaped(key))])];
}

function recognise(text: string, { start, length, digest: wanted }: Fingerprint): string[] {
  for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
    const candidate = text.slice(at, at + length);
    if (keyDigest(candidate) === wanted) return [candidate];
  }
  return [];
}

/** Returns the keys that `text` holds, as it spells them, longest first. */
export function keysIn(text: string, secrets: Secret[]): string[] {
  const found = secrets.flatMap((secret) =>
    typeof secret === 'string'
      ? spellingsOf(secret).filter((spelling) => text.includes(spelling))
      : recognise(text, secret),
  );
  return found.sort((a, b) => b.length - a.length);
}

export function masked(text: string, secrets: Secret[]): string {
  return keysIn(text, secrets).reduce((result, key) => result.replaceAll(key, MASK), text);
}

/** Copies JSON data, with `change` made to each string and each field's name, in the order that JSON has them. */
export function mapStrings<T>(data: T, change: (text: string) => string): T {
  if (typeof data === 'string') return change(data) as T;
  if (Array.isArray(data)) return data.map((item: unknown) => mapStrings(item, change)) as T;
  if (typeof data !== 'object' || data === null) return data;
  const fields = Object.entries(data).map(([name, value]) => [change(name), mapStrings(value, change)]);
  return Object.fromEntries(fields) as T;
}

export function maskedData<T>(data: T, secrets: Secret[]): T {
  return mapStrings(data, (text) => masked(text, secrets));
}
