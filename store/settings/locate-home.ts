import os from 'node:os';
import path from 'node:path';
import type { Env, Home } from '../home';

export function locateHome(env: Env): Home {
  const dir = path.resolve(env.TILTH_HOME || path.join(os.homedir(), '.tilth'));
  return {
    dir,
    sessionsDir: path.resolve(env.TILTH_SESSIONS_DIR || path.join(dir, 'sessions')),
    envFile: path.resolve(env.TILTH_ENV_FILE || path.join(dir, '.env')),
  };
}
