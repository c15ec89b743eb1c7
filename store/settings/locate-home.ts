import os from 'node:os';
import path from 'node:path';
import type { Env, Home } from '../home';
import { readEnvFile } from './env-file';

export function userHomeDir(env: Env): string {
  return env.HOME || os.homedir();
}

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

export function locateHome(env: Env): Home {
  const dir = homeDir(env);
  const envFile = locateEnvFile(env);
  const fromFile = (): string => {
    const typed = expand(readEnvFile(envFile, env).values.TILTH_SESSIONS_DIR, env);
    // Relative to the file, so that every command finds the same sessions from any folder.
    return typed ? path.resolve(path.dirname(envFile), typed) : path.join(dir, 'sessions');
  };
  return { dir, sessionsDir: path.resolve(expand(env.TILTH_SESSIONS_DIR, env) ?? fromFile()), envFile };
}
