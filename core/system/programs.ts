// The two programs that npm cannot bring. They are installed at most once for each user.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { messageOf, TilthError } from './errors';
import { makePrivateDir } from './files';
import { type Env, userHomeDir } from './home';
import { withLock } from './lock';

type Program = 'temporal' | 'bwrap';

interface Source {
  name: string;
  /** Installs into a folder that does not exist yet, and gives the program's file. */
  install(dir: string): Promise<string>;
}

const CONDA_PACKAGE = { temporal: 'temporalio-cli', bwrap: 'bubblewrap' };
const REMEDY = {
  temporal: 'Install the Temporal CLI (https://docs.temporal.io/cli) on your PATH, then run `tilth doctor`.',
  bwrap: 'Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`), then run `tilth doctor`.',
};

/** How long to wait for another command that may be downloading a program. */
export const INSTALL_WAIT_MS = 15 * 60_000;

/** The program's absolute path: from `PATH`, else from the user's cache, where it is installed if need be. */
export async function findProgram(name: Program, env: Env, say?: (line: string) => void): Promise<string> {
  const cache = path.resolve(env.XDG_CACHE_HOME || path.join(userHomeDir(env), '.cache'), 'tilth');
  const link = path.join(cache, 'bin', name);
  const found = onPath(name, env) ?? [link].find(isProgram);
  if (found) return found;

  return withLock(
    path.join(cache, `${name}.lock`),
    async () => {
      if (isProgram(link)) return link;
      const file = await install(name, path.join(cache, name), env, say);
      // The link comes last, so an install that was cut short is never mistaken for a whole one.
      makePrivateDir(path.dirname(link));
      fs.rmSync(link, { force: true });
      fs.symlinkSync(path.relative(path.dirname(link), file), link);
      return link;
    },
    INSTALL_WAIT_MS,
  );
}

async function install(name: Program, dir: string, env: Env, say?: (line: string) => void): Promise<string> {
  const failures: string[] = [];
  const discard = (): void => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  for (const source of sourcesOf(name, env)) {
    say?.(`Installing ${name} from ${source.name} into ${dir}. This is needed only once.`);
    discard();
    makePrivateDir(dir);
    try {
      // A fresh folder each time: the installer of a killed command may still be writing to its own.
      const file = await source.install(path.join(dir, randomBytes(4).toString('hex')));
      fs.accessSync(file, fs.constants.X_OK);
      return file;
    } catch (error) {
      failures.push(`${source.name}: ${messageOf(error).trim().split('\n').at(-1)}`);
    }
  }
  discard();
  const cause = failures.length > 0 ? 'is not on PATH and could not be installed' : 'is not installed';
  throw new TilthError(`The program \`${name}\` ${cause}.`, { details: failures, hint: REMEDY[name] });
}

function sourcesOf(name: Program, env: Env): Source[] {
  const conda = ['micromamba', 'mamba', 'conda'].map((tool) => onPath(tool, env)).find(Boolean);
  const sources: Source[] = [];
  if (conda) sources.push({ name: 'conda-forge', install: (dir) => condaInstall(conda, name, dir, env) });
  if (name === 'temporal') sources.push({ name: "Temporal's download site", install: sdkDownload });
  return sources;
}

async function condaInstall(conda: string, name: Program, dir: string, env: Env): Promise<string> {
  const onlyCondaForge = ['--override-channels', '--channel', 'conda-forge'];
  const args = ['create', '--yes', '--quiet', '--prefix', dir, ...onlyCondaForge, CONDA_PACKAGE[name]];
  await promisify(execFile)(conda, args, { env });
  return path.join(dir, 'bin', name);
}

/** The SDK downloads only in order to start a server, which also shows that the download works. */
async function sdkDownload(dir: string): Promise<string> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  makePrivateDir(dir);
  const server = { executable: { type: 'cached-download', downloadDir: dir } } as const;
  await (await TestWorkflowEnvironment.createLocal({ server })).teardown();
  return path.join(dir, fs.readdirSync(dir)[0] ?? 'temporal');
}

/** Relative entries are passed over: the current folder may be a worktree that a model wrote. */
function onPath(name: string, env: Env): string | undefined {
  return (env.PATH ?? '')
    .split(path.delimiter)
    .filter((dir) => path.isAbsolute(dir))
    .map((dir) => path.join(dir, name))
    .find(isProgram);
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}
