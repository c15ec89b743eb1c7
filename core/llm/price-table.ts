import type * as GenaiPrices from '@pydantic/genai-prices';
import type { Endpoint } from '../inputs/settings/model';
import { isOnLoopback } from './endpoint';
import type { Usage } from './transcript';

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
