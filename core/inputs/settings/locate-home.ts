import fs from 'node:fs';
import path from 'node:path';
import { TilthError } from '../../system/errors';
import { type Env, type Home, userHomeDir } from '../../system/home';
import { readEnvFile } from './env-file';

/** No shell has expanded a path that was quoted, or that comes from a file. */
function expand(typed: string | undefined, env: Env): string | undefined {
  return typed?.trim().replace(/^(~|\$HOME)(?=\/|$)/, () => userHomeDir(env)) || undefined;
}

function homeDir(env: Env): string {
  return path.resolve(expand(env.TILTH_HOME, env) ?? path.join(userHomeDir(env), '.tilth'));
}

export function locateEnvFile(env: Env): string {
  return path.resolve(expand(env.TILTH_ENV_FILE, env) ?? path.join(homeDir(env), '.env'));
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
    const typed = expand(readEnvFile(envFile, env).values.TILTH_SESSIONS_DIR, env);
    // Relative to the file, so that every command finds the same sessions from any folder.
    return typed ? path.resolve(path.dirname(envFile), typed) : path.join(dir, 'sessions');
  };
  const sessionsDir = path.resolve(expand(env.TILTH_SESSIONS_DIR, env) ?? fromFile());
  assertCouldBeFolder('TILTH_SESSIONS_DIR', sessionsDir);
  return { dir, sessionsDir, envFile };
}
