import path from 'node:path';

export type Env = Record<string, string | undefined>;

/** Where the product keeps its own data. All three are absolute. */
export interface Home {
  dir: string;
  sessionsDir: string;
  envFile: string;
}

/** Held by the home's one worker for as long as it lives. */
export function workerLockFile(home: Home): string {
  return path.join(home.dir, 'service', 'worker.lock');
}
