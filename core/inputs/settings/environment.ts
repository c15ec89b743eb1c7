// Finds the home and reads its `.env` file. Every command loads this, so it imports no schema.
import fs from 'node:fs';
import path from 'node:path';
import { TilthError } from '../../system/errors';
import { type Env, type Home, userHomeDir } from '../../system/home';
import { readAuthoredText } from '../authored-text';

export interface EnvFile {
  /** The text is null if there is no such file. */
  text: string | null;
  values: Record<string, string>;
}

/** Only `locateHome` reads these settings, since they say where the file is or are resolved against it. */
const LOCATIONS = ['TILTH_HOME', 'TILTH_ENV_FILE', 'TILTH_SESSIONS_DIR'];

// dotenv and Node's `parseEnv` both cut `abc#def` at the `#`, and neither reads `"{\"a\": 1}"` as a shell does.
const NAME = String.raw`^[^\S\n]*(?:export\s+)?([\w.-]+)(?:\s*=|:(?=\s))`;
const IN_QUOTES = String.raw`(?<quote>["'\x60])(?:\\\k<quote>|(?!\k<quote>)[^])*\k<quote>`;
/** A value is in quotes, which may span lines and have only a comment after them, or is the rest of its line. */
const ASSIGNMENT = new RegExp(String.raw`${NAME}(?:\s*(${IN_QUOTES})[^\S\n]*(?:#.*)?$|(.*))`, 'gm');

const unescaped = (text: string): string =>
  text.replaceAll('\\"', '"').replaceAll('\\n', '\n').replaceAll('\\r', '\r');

function parse(text: string): Record<string, string> {
  const values: Record<string, string> = {};
  for (const [, name = '', inQuotes, , restOfLine = ''] of text.matchAll(ASSIGNMENT)) {
    const typed = inQuotes ?? restOfLine.replace(/\s#.*/, '').trim();
    const value = typed.replace(/^(["'`])(.*)\1$/s, '$2');
    values[name] = typed.startsWith('"') ? unescaped(value) : value;
  }
  return values;
}

/** Expands each `${NAME}`, and a whole value of `$NAME`, if `env` or an earlier line sets that variable. */
export function readEnvFile(file: string, env: Env): EnvFile {
  const text = readAuthoredText(file);
  const values: Record<string, string> = {};
  const expand = (typed: string): string => {
    const name = typed.replace(/\W/g, '');
    return env[name] || values[name] || typed;
  };
  for (const [name, value] of Object.entries(parse(text ?? ''))) {
    // A command's variables are for its shell to expand: pasted in, their values would be read as code.
    values[name] = name.endsWith('_COMMAND') ? value : value.replace(/\$\{\w+\}|^\$\w+$/g, expand);
  }
  return { text, values };
}

/** Expands `~` and `$HOME`, as no shell has done for a path that was quoted or comes from a file. */
function expandHome(typed: string | undefined, env: Env): string | undefined {
  return typed?.trim().replace(/^(~|\$HOME)(?=\/|$)/, () => userHomeDir(env)) || undefined;
}

function homeDir(env: Env): string {
  return path.resolve(expandHome(env.TILTH_HOME, env) ?? path.join(userHomeDir(env), '.tilth'));
}

export function locateEnvFile(env: Env): string {
  return path.resolve(expandHome(env.TILTH_ENV_FILE, env) ?? path.join(homeDir(env), '.env'));
}

function assertCouldBeFolder(setting: string, dir: string): void {
  let above = dir;
  while (!fs.existsSync(above)) above = path.dirname(above);
  if (fs.statSync(above).isDirectory()) return;
  throw new TilthError(`${setting} must be a folder, but ${above} is a file.`, {
    hint: `Set ${setting} to another path.`,
  });
}

export function locateHome(env: Env): Home {
  const dir = homeDir(env);
  assertCouldBeFolder('TILTH_HOME', dir);
  const envFile = locateEnvFile(env);
  const fromFile = (): string => {
    const typed = expandHome(readEnvFile(envFile, env).values.TILTH_SESSIONS_DIR, env);
    // A relative path starts at the file, so that every command finds the same sessions from any folder.
    return typed ? path.resolve(path.dirname(envFile), typed) : path.join(dir, 'sessions');
  };
  const sessionsDir = path.resolve(expandHome(env.TILTH_SESSIONS_DIR, env) ?? fromFile());
  assertCouldBeFolder('TILTH_SESSIONS_DIR', sessionsDir);
  return { dir, sessionsDir, envFile };
}

/** Returns the environment with the `.env` file's values beneath it. An empty value counts as not set. */
export function withEnvFile(env: Env): Env {
  const { values } = readEnvFile(locateEnvFile(env), env);
  const added = Object.entries(values).filter(
    ([name, value]) => value.trim() && !env[name]?.trim() && !LOCATIONS.includes(name),
  );
  return { ...env, ...Object.fromEntries(added) };
}

/** Returns null when the local service is used. */
export function clusterAddress(env: Env): string | null {
  return withEnvFile(env).TEMPORAL_ADDRESS || null;
}
