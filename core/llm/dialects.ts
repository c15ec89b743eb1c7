import type { Endpoint } from '../inputs/settings/model';
import type { ModelRequest } from './types';

/** Everything in which one provider must be treated differently from the others. */
export interface Dialect {
  /** The request field that limits the output. Some servers ignore the other name, and some refuse it. */
  limitField: 'max_tokens' | 'max_completion_tokens';
  /** Request fields that the user's extra body may override. */
  requestDefaults?: (request: ModelRequest) => Record<string, unknown>;
  /** Fields that every assistant message must carry when it is sent back. */
  messageDefaults?: Record<string, unknown>;
  /** A 429 that names no time to wait is a spend limit. */
  bare429IsFinal?: boolean;
}

const OPENAI_REASONING_MODEL = /^(gpt-[5-9]|o\d)/;
/** These refuse tools on Chat Completions unless reasoning is off. */
const NO_REASONING_WITH_TOOLS = /^gpt-5\.([4-9]|\d\d)/;

export function dialectOf({ baseUrl, model }: Endpoint): Dialect {
  const { hostname } = new URL(baseUrl);
  const isAt = (domain: string): boolean => `.${hostname}`.endsWith(`.${domain}`);

  if (isAt('openrouter.ai')) {
    // The session id keeps a conversation on the upstream that holds its cache. Claude caches only if asked.
    const caching = /claude/i.test(model) && { cache_control: { type: 'ephemeral' } };
    return {
      limitField: 'max_tokens',
      requestDefaults: ({ sessionId }) => ({ session_id: sessionId, ...caching }),
    };
  }
  if (isAt('openai.com') || isAt('openai.azure.com')) {
    return {
      limitField: 'max_completion_tokens',
      requestDefaults: ({ tools }) =>
        tools.length > 0 && NO_REASONING_WITH_TOOLS.test(model) ? { reasoning_effort: 'none' } : {},
    };
  }
  if (isAt('anthropic.com')) return { limitField: 'max_tokens', bare429IsFinal: true };
  if (isAt('deepseek.com')) return { limitField: 'max_tokens', messageDefaults: { reasoning_content: '' } };
  return { limitField: OPENAI_REASONING_MODEL.test(model) ? 'max_completion_tokens' : 'max_tokens' };
}

export function isOnLoopback({ baseUrl }: Endpoint): boolean {
  return /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(new URL(baseUrl).hostname);
}

/** Older models refuse a request whose output limit is above their own. */
export function largestOutput({ model }: Endpoint): number {
  if (/gpt-3\.5|gpt-4-(turbo|\d{4})|gpt-4o-2024-05|claude-3-(opus|sonnet|haiku)/.test(model)) return 4096;
  if (/claude-3[.-]5|deepseek-chat|gemini-(1\.5|2\.0)/.test(model)) return 8192;
  return Infinity;
}
