import type { Endpoint } from '../inputs/settings/model';
import { isOnLoopback, largestOutput, ownOutputLimit } from './endpoint';
import { listingOf } from './price-table';
import type { Usage } from './transcript';

/** USD per million tokens. */
export interface Price {
  input: number;
  output: number;
  source: 'setting' | 'table' | 'free' | 'assumed';
}

/** A model of unknown price is taken to be dear, so that a cap trips early rather than late. */
const ASSUMED: Price = { input: 15, output: 75, source: 'assumed' };
const FREE: Price = { input: 0, output: 0, source: 'free' };
const DEFAULT_WINDOW = 128_000;
const DEFAULT_OUTPUT = 16_384;

/** The dearest rates that can apply, for reserving spend before a call. */
export function priceOf(endpoint: Endpoint): Price {
  if (endpoint.price) return { ...endpoint.price, source: 'setting' };
  const listing = listingOf(endpoint);
  if (listing) return { ...listing.dearest, source: 'table' };
  return isOnLoopback(endpoint) ? FREE : ASSUMED;
}

export function costOf(endpoint: Endpoint, usage: Usage): { usd: number; estimated: boolean } {
  if (usage.reportedUsd !== null) return { usd: usage.reportedUsd, estimated: false };
  const { input, output, source } = priceOf(endpoint);
  const listed = source === 'table' ? listingOf(endpoint)?.cost(usage) : undefined;
  return {
    usd: listed ?? (usage.prompt * input + usage.output * output) / 1e6,
    estimated: source !== 'free',
  };
}

export function contextWindow(endpoint: Endpoint): number {
  return endpoint.contextTokens ?? listingOf(endpoint)?.window ?? DEFAULT_WINDOW;
}

/** The output limit to ask for. It can count against the window, so it takes at most a quarter of that. */
export function outputLimit(endpoint: Endpoint): number {
  return (
    ownOutputLimit(endpoint) ??
    Math.min(DEFAULT_OUTPUT, largestOutput(endpoint), Math.ceil(contextWindow(endpoint) / 4))
  );
}
