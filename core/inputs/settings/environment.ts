import type { Env } from '../../system/home';
import { readEnvFile } from './env-file';
import { locateEnvFile } from './locate-home';

// These say where the file is, or are resolved against it: `locateHome` alone reads them.
const LOCATIONS = ['TILTH_HOME', 'TILTH_ENV_FILE', 'TILTH_SESSIONS_DIR'];

/** The environment over the `.env` file's values. An empty value counts as not set. */
export function withEnvFile(env: Env): Env {
  const { values } = readEnvFile(locateEnvFile(env), env);
  const added = Object.entries(values).filter(
    ([name, value]) => value.trim() && !env[name]?.trim() && !LOCATIONS.includes(name),
  );
  return { ...env, ...Object.fromEntries(added) };
}

/** Null when the local service is used. */
export function clusterAddress(env: Env): string | null {
  return withEnvFile(env).TEMPORAL_ADDRESS || null;
}
