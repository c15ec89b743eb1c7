import type { Endpoint } from '../inputs/settings/model';
import type { Env } from '../system/home';
import { complete } from './chat/complete';
import { contextWindow, outputLimit, type Price, priceOf } from './pricing';
import type { Fault, ModelRequest } from './transcript';

export interface EndpointProbe {
  /** This is null if the model called the tool. */
  failure: { kind: Fault['kind'] | 'no_tool_call'; message: string } | null;
  price: Price;
  window: number;
}

/** This leaves room for a model that reasons before it answers. */
const OUTPUT_TOKENS = 4096;
/** A local server may have to load its model first. */
const TIMEOUT_MS = 120_000;

const PING: Omit<ModelRequest, 'maxOutputTokens'> = {
  messages: [{ role: 'user', content: 'Call the ping tool with the word "hello", and say nothing else.' }],
  tools: [
    {
      name: 'ping',
      description: 'Shows that tool calls work.',
      parameters: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
    },
  ],
  sessionId: 'doctor',
};

/** Asks for one tiny tool call, the way a session would. */
export async function probe(endpoint: Endpoint, env: Env): Promise<EndpointProbe> {
  return {
    failure: await failureOf(endpoint, env),
    price: priceOf(endpoint),
    window: contextWindow(endpoint),
  };
}

async function failureOf(endpoint: Endpoint, env: Env): Promise<EndpointProbe['failure']> {
  const request = { ...PING, maxOutputTokens: Math.min(OUTPUT_TOKENS, outputLimit(endpoint)) };
  const result = await complete(endpoint, request, AbortSignal.timeout(TIMEOUT_MS), env);
  if (result.kind === 'aborted') return { kind: 'transient', message: 'No reply came within two minutes.' };
  if (result.kind !== 'reply') return { kind: result.kind, message: result.message };
  const called = result.calls.some(({ name, problem }) => name === 'ping' && problem === null);
  return called ? null : { kind: 'no_tool_call', message: 'It answered without a usable tool call.' };
}
