// Reaching a remote of the user's repo is their own act, so git runs with their hooks and environment.
import { simpleGit, type SimpleGit } from 'simple-git';
import { headRef } from '../../core/git/refs';
import type { Repo } from '../../core/git/repo';
import { readConfig } from '../../core/git/run';
import { messageOf, TilthError } from '../../core/system/errors';
import { listed } from '../../core/text/format';
import { redacted, withoutCredentials } from './address';

/** Inside a git hook or alias, these variables would point git at another repo than the session's. */
const REDIRECTING = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE)$/;

function usersGit({ root, env: all }: Repo): SimpleGit {
  const env = Object.fromEntries(Object.entries(all).filter(([name]) => !REDIRECTING.test(name)));
  return simpleGit(root, {
    trimmed: true,
    allowEnvironment: Object.keys(env),
    allowConfig: ['*'],
    unsafe: { allowUnsafeConfigEnvCount: true },
    // Left to itself, simple-git takes a failure that prints nothing for a success.
    errors: (error, { exitCode, stdErr, stdOut }) =>
      exitCode === 0 ? error : Buffer.concat([...stdOut, ...stdErr, Buffer.from('\n')]),
  }).env(env);
}

export class Remote {
  private constructor(
    private readonly git: SimpleGit,
    readonly name: string,
    private readonly fetchUrl: string,
    /** The first URL is where a push goes, and the rest are as written, before `insteadOf`. All may hold credentials. */
    readonly urls: [string, ...string[]],
  ) {}

  static async open(repo: Repo, name = 'origin'): Promise<Remote> {
    const git = usersGit(repo);
    const names = (await git.getRemotes()).map((remote) => remote.name);
    if (!names.includes(name)) {
      throw new TilthError(`The repo at ${repo.root} has no remote "${withoutCredentials(name)}".`, {
        hint:
          names.length > 0
            ? `Name one with --remote: ${listed(names)}.`
            : 'It has none at all. Add one with `git remote add <name> <url>`.',
      });
    }
    const config = await readConfig(repo.place);
    const written = ['pushurl', 'url'].flatMap((key) => config.get(`remote.${name}.${key}`) ?? []);
    const urlOf = (...flags: string[]): Promise<string> =>
      git.raw(['remote', 'get-url', ...flags, '--', name]);
    const [fetchUrl, pushUrl] = await Promise.all([urlOf(), urlOf('--push')]);
    return new Remote(git, name, fetchUrl, [pushUrl, ...written]);
  }

  get shownUrl(): string {
    return withoutCredentials(this.urls[0]);
  }

  /** Returns the remote's tip of `branch`, and the branch that its HEAD names. */
  async look(branch: string): Promise<{ tip: string | null; defaultBranch: string | null }> {
    const [pushUrl] = this.urls;
    const where = pushUrl === this.fetchUrl ? this.name : pushUrl;
    const listing = await this.reach(
      'be read',
      this.git.listRemote(['--symref', '--', where, 'HEAD', headRef(branch)]),
    );
    const line = listing.split('\n').find((each) => each.endsWith(`\t${headRef(branch)}`));
    return {
      tip: line?.split('\t')[0] ?? null,
      defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] ?? null,
    };
  }

  /** With `replacing`, the push overwrites the remote's branch, provided that it is still at that commit. */
  async push(branch: string, replacing: string | null): Promise<void> {
    const ref = headRef(branch);
    const lease = replacing ? [`--force-with-lease=${ref}:${replacing}`] : [];
    await this.reach(
      'be pushed to',
      this.git.raw(['push', '--set-upstream', ...lease, '--', this.name, `${ref}:${ref}`]),
    );
  }

  failure(cause: string, error: unknown, hint: string): TilthError {
    const details = redacted(messageOf(error), [this.fetchUrl, ...this.urls])
      .split('\n')
      .filter((line) => line.trim());
    return new TilthError(cause, { details, hint, kind: 'remote' });
  }

  private reach(verb: string, answer: Promise<string>): Promise<string> {
    return answer.catch((error: unknown) => {
      const cause = `The remote ${this.name} (${this.shownUrl}) could not ${verb}.`;
      throw this.failure(cause, error, 'Mend what git names above, then run this again.');
    });
  }
}
