import type { Env, Home } from '../store/home';
import { SessionRecord } from '../store/record/session-record';
import type { SessionState } from '../store/record/state';
import type { Repo } from '../store/git/repo';
import { openSource } from '../store/source';
import { complete } from './provider/complete';
import { runCommand } from './shell/run-command';

export type Log = (event: string, fields?: Record<string, unknown>) => void;

/** Everything through which an activity has an effect. Crash tests wrap these to die around each one. */
export interface Dependencies {
  home: Home;
  log: Log;
  openRecord: (...args: ConstructorParameters<typeof SessionRecord>) => SessionRecord;
  openRepo: (state: SessionState, env: Env) => Promise<Repo>;
  complete: typeof complete;
  runCommand: typeof runCommand;
}

export function realDependencies(home: Home, log: Log): Dependencies {
  return {
    home,
    log,
    openRecord: (...args) => new SessionRecord(...args),
    openRepo: openSource,
    complete,
    runCommand,
  };
}
