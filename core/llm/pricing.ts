import type * as GenaiPrices from '@pydantic/genai-prices';
import type { Endpoint } from '../inputs/settings/model';
import { isOnLoopback, largestOutput, ownOutputLimit } from './endpoint';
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

/** What the price table knows of one model at one provider. */
export interface Listing {
  window: number | null;
  /** USD per million tokens. */
  dearest: { input: number; output: number };
  cost(usage: Usage): number;
}

type Rate = GenaiPrices.ModelPrice[string];
type Quote = (usage: GenaiPrices.Usage, timestamp?: Date) => GenaiPrices.PriceCalculationResult;

const HOUR_MS = 3_600_000;

function table(): typeof GenaiPrices {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- large, and unused once price and window are set
  return require('@pydantic/genai-prices');
}

const listings = new Map<string, Listing | null>();

export function listingOf(endpoint: Endpoint): Listing | null {
  const key = JSON.stringify([endpoint.baseUrl, endpoint.model, endpoint.extraBody]);
  if (!listings.has(key)) listings.set(key, lookUp(endpoint));
  return listings.get(key) ?? null;
}

function lookUp(endpoint: Endpoint): Listing | null {
  const quote = quoteFor(endpoint);
  const today = quote?.({});
  // An entry without an output rate is a gap in the table, unless the model is named as free.
  if (!quote || !today || !(today.model_price.output_mtok || today.model.id.endsWith(':free'))) return null;

  // Some prices change with the time of day.
  const hourly = Array.from({ length: 24 }, (_, hour) => quote({}, new Date(Date.now() + hour * HOUR_MS)));
  const dearest = (...keys: string[]): number =>
    Math.max(...hourly.flatMap((quoted) => keys.flatMap((key) => tiersOf(quoted?.model_price[key]))));
  const cachesForAnHour = JSON.stringify(endpoint.extraBody).includes('"ttl":"1h"');
  return {
    window: today.model.context_window ?? null,
    dearest: {
      input: dearest('input_mtok', 'cache_write_mtok', ...(cachesForAnHour ? ['cache_write_1h_mtok'] : [])),
      output: dearest('output_mtok'),
    },
    cost: (usage) => quote(tableUsage(usage))!.total_price,
  };
}

function quoteFor(endpoint: Endpoint): Quote | null {
  const { calcPrice, findProvider } = table();
  const { baseUrl, model, extraBody } = endpoint;
  // `deepseek-r1:8b` is Ollama's name for local weights, not DeepSeek's paid service.
  if (isOnLoopback(endpoint) && model.includes(':')) return null;

  // A host that the table does not know is taken for a gateway to the model that it names.
  const providerId =
    findProvider({ providerApiUrl: baseUrl })?.id ?? (model.includes('/') ? 'openrouter' : undefined);
  // OpenRouter's suffixes, such as `:nitro`, mostly choose a route to the same model.
  const name = [model, model.replace(/:[a-z]+$/, '')].find((name) => calcPrice({}, name, { providerId }));
  if (!name) return null;
  const priceContext = extraBody.service_tier ? { service_tier: String(extraBody.service_tier) } : undefined;
  return (usage, timestamp) => calcPrice(usage, name, { providerId, priceContext, timestamp });
}

function tiersOf(rate: Rate = 0): number[] {
  return typeof rate === 'number' ? [rate] : [rate.base, ...rate.tiers.map((tier) => tier.price)];
}

/** Gemini can count a token as both written to the cache and read from it, which the table refuses. */
function tableUsage({ prompt, output, cached, cacheWrite }: Usage): GenaiPrices.Usage {
  const written = Math.min(cacheWrite, prompt);
  return {
    input_tokens: prompt,
    cache_write_tokens: written,
    cache_read_tokens: Math.min(cached, prompt - written),
    output_tokens: output,
  };
}
