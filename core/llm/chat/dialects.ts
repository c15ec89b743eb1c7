import type { Endpoint } from '../../inputs/settings/model';
import type { ModelRequest } from '../transcript';

/** Everything in which one provider must be treated differently from the others. */
export interface Dialect {
  /** The request field that limits the output. Some servers ignore the other name, and some refuse it. */
  limitField: 'max_tokens' | 'max_completion_tokens';
  /** Request fields that the user's extra body may override. */
  requestDefaults?: (request: ModelRequest) => Record<string, unknown>;
  /** Fields that every assistant message must carry when it is sent back. */
  messageDefaults?: Record<string, unknown>;
  /** Fields that a call must carry if another model made it. */
  foreignCallFields?: Record<string, unknown>;
  /** A 429 that names no time to wait is a spend limit. */
  bare429IsFinal?: boolean;
}

const OPENAI_REASONING_MODEL = /^(gpt-[5-9]|o\d)/;
/** These models refuse tools on Chat Completions unless reasoning is off. */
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
  if (isAt('googleapis.com')) {
    // Gemini refuses a call that it has not signed, unless the call has this documented stand-in.
    const google = { thought_signature: 'skip_thought_signature_validator' };
    return { limitField: 'max_tokens', foreignCallFields: { extra_content: { google } } };
  }
  return { limitField: OPENAI_REASONING_MODEL.test(model) ? 'max_completion_tokens' : 'max_tokens' };
}
