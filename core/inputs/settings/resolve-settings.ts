import type { z } from 'zod';
import { TilthError } from '../../system/errors';
import type { Env } from '../../system/home';
import { nearMiss } from '../../text/format';
import { type Setting, SETTINGS } from './catalogue';
import { type EnvFile, readEnvFile } from './env-file';
import { locateEnvFile } from './locate-home';
import type { Caps } from './model';

export type Source = 'environment' | '.env' | 'default';

export interface Found {
  /** The name that it was set under. */
  name: string;
  text: string;
  source: Source;
}

export type Values = { [Key in keyof typeof SETTINGS]?: z.output<(typeof SETTINGS)[Key]['value']> };

export interface Resolved {
  envFile: string;
  find(names: string[]): Found | null;
  /** Those that are set or have a fallback, and are good. */
  values: Values;
  /** One line for each, by the setting's name. */
  missing: Map<string, string>;
  bad: string[];
  /** Names in the file that look like ours, but have no effect there. */
  ignored: string[];
}

const NAMES = Object.values(SETTINGS).flatMap((setting) => setting.names);

/** A slip in the file would leave a cap at its default without a word. */
function slipsIn({ text, values }: EnvFile, file: string): string[] {
  const misspelt = Object.keys(values).flatMap((typed) => {
    const meant = NAMES.includes(typed) ? null : nearMiss(typed.toUpperCase(), NAMES);
    // Beside the setting itself, a name such as TILTH_API_KEY_2 is a spare.
    return meant && !values[meant] ? [`${typed} in ${file} is not a setting. Did you mean ${meant}?`] : [];
  });
  const unread = (text ?? '').split('\n').flatMap((line, at) => {
    const name = line
      .split(/[#=]/)[0]
      ?.split(/\W+/)
      .find((word) => NAMES.includes(word));
    return name && !(name in values)
      ? [`${name} on line ${at + 1} of ${file} must be written as ${name}=value.`]
      : [];
  });
  return [...misspelt, ...unread];
}

function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** True if the evaluator is on another scheme, host or port, where the worker's key must not go. */
export function evaluatorIsElsewhere({ baseUrl, evaluatorBaseUrl }: Values): boolean {
  return Boolean(baseUrl && evaluatorBaseUrl && new URL(baseUrl).origin !== new URL(evaluatorBaseUrl).origin);
}

/** Reads every setting from `env`, else the `.env` file, and gathers what is missing or bad. */
export function resolveSettings(env: Env): Resolved {
  const envFile = locateEnvFile(env);
  const file = readEnvFile(envFile, env);
  const layers: [Source, Env][] = [
    ['environment', env],
    ['.env', file.values],
  ];
  const find = (names: string[]): Found | null =>
    layers
      .flatMap(([source, layer]) => names.map((name) => ({ name, text: layer[name]?.trim() ?? '', source })))
      .find(({ text }) => text !== '') ?? null;

  const parsed: Record<string, unknown> = {};
  const missing = new Map<string, string>();
  const bad = slipsIn(file, envFile);
  if (file.text === null && env.TILTH_ENV_FILE?.trim())
    bad.push(`TILTH_ENV_FILE names ${envFile}, which does not exist.`);
  for (const [key, { names, value, fallback, otherwise }] of Object.entries<Setting>(SETTINGS)) {
    const found = find(names);
    const text = found?.text ?? fallback;
    if (text === undefined) {
      if (!otherwise) missing.set(names[0], `${names[0]} is not set.`);
      continue;
    }
    const { data, error } = value.safeParse(text);
    parsed[key] = data;
    // The value is not repeated: a key may have been pasted under any name.
    const where = found?.source === '.env' ? envFile : 'the environment';
    if (error) bad.push(`${found?.name} in ${where} must be ${error.issues[0]?.message}.`);
  }

  const values = parsed as Values;
  const { evaluatorBaseUrl = '' } = values;
  const [keyName] = SETTINGS.evaluatorApiKey.names;
  if (evaluatorIsElsewhere(values) && !isLoopback(evaluatorBaseUrl) && !find([keyName])) {
    const { origin } = new URL(evaluatorBaseUrl);
    missing.set(keyName, `${keyName} is not set, and the worker's key is never sent to ${origin}.`);
  }
  const ignored = Object.keys(file.values).filter(
    (name) => /^tilth_/i.test(name) && name !== 'TILTH_SESSIONS_DIR' && !NAMES.includes(name),
  );
  return { envFile, find, values, missing, bad, ignored };
}

/** The caps that a resume from `env` would read. None if it would refuse the settings. */
export function configuredCaps(env: Env): Partial<Caps> {
  try {
    const { values, missing, bad } = resolveSettings(env);
    return missing.size + bad.length === 0 ? values : {};
  } catch (error) {
    if (error instanceof TilthError) return {};
    throw error;
  }
}
