import type { Env } from '../system/home';
import type { Secret } from '../text/api-keys';

export interface Confinement {
  /** Not readable, apart from the worktree and the cache inside them: the home, sessions and env file. */
  hidden: string[];
  /** The user's checkout. Its working files are not readable, nor those of the repo's other worktrees. */
  checkout: string;
  /** Read-only, and without the credentials in its configuration. */
  gitCommonDir: string;
  /** A package cache that lasts for the repo. */
  cacheDir: string;
  network: string[] | 'all';
  forward: number[];
}

export interface CommandSpec {
  command: string;
  /** The worktree. */
  cwd: string;
  timeoutSeconds: number;
  /** Gets stdout and stderr together, as they come. */
  outputFile: string;
  /** A private temp folder that lasts for the task. */
  tempDir: string;
  /** The user's shell environment. */
  env: Env;
  task: string | null;
  /** Variables to let in although they look like secrets. */
  allowEnv: string[];
  /** Our API keys: never in the environment under any name, and masked in the output. */
  secrets: Secret[];
  /** Null with the sandbox off. */
  confinement: Confinement | null;
}

export interface CommandOutcome {
  ended: 'exit' | 'timeout' | 'aborted';
  exitCode: number | null;
  durationMs: number;
  /** One sentence each: what was refused, and which setting allows it. */
  denials: string[];
}
