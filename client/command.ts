import type { Env, Home } from '../core/system/home';
import type { Terminal } from './terminal';

export const EXIT = { done: 0, fault: 1, refused: 2, remote: 3, stopped: 4, interrupted: 130 } as const;

export interface Context {
  env: Env;
  cwd: string;
  home: Home;
  out: Terminal;
}

/** What `--json` prints, and how the process ends if not with 0. */
export interface Result {
  json: unknown;
  exit?: (typeof EXIT)[keyof typeof EXIT];
}

/** A file in `commands/`. `input` holds its arguments and flags, under the names that `program.ts` gives them. */
export interface CommandModule {
  run(context: Context, input: never): Result | Promise<Result>;
}
