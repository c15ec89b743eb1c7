import { resolveSettings } from '../core/inputs/settings/load-settings';
import { launchedKeys } from '../core/session/launch';
import type { SessionRecord } from '../core/session/record/session-record';
import { TilthError } from '../core/system/errors';
import type { Env, Home } from '../core/system/home';
import type { Secret } from '../core/text/api-keys';

/** A settings file that cannot be read is no reason not to show a session. */
function keysInSettings(env: Env): string[] {
  try {
    const { apiKey = '', evaluatorApiKey = '' } = resolveSettings(env).values;
    return [apiKey, evaluatorApiKey];
  } catch (error) {
    if (error instanceof TilthError) return [];
    throw error;
  }
}

/**
 * The keys to mask in what is shown of a session. Its record knows its own keys by their fingerprints,
 * unless an earlier release wrote it, so those of its launch and of this shell are added.
 */
export function secretsOf(record: SessionRecord, home: Home, env: Env): Secret[] {
  return [...record.secrets, ...launchedKeys(home, record.id), ...keysInSettings(env)];
}
