import fs from 'node:fs';
import path from 'node:path';
import { lacksKey, missingKeyError } from '../session/record/masking';
import { makePrivateDir, readText } from '../system/files';
import { awakeTimer } from './awake-timer';
import { openSandbox } from './bubblewrap';
import { commandEnv, explainWithheld } from './environment';
import type { CommandOutcome, CommandSpec } from './model';
import { OutputFile } from './output-file';
import { endMarked, type Launch, newMark, supervise } from './supervisor';

export type { CommandOutcome, CommandSpec, Confinement } from './model';

type Ending = Pick<CommandOutcome, 'ended' | 'exitCode'>;

// The command comes on stdin, since an argument is limited in length. `read` succeeds only if it meets a NUL.
const RUN_STDIN = [
  `IFS= read -rd '' tilth_command && { echo 'bash: a command cannot hold a NUL character'; exit 126; }`,
  'exec </dev/null',
  'eval "$tilth_command"',
].join('; ');

/** Runs one command in bash. When this settles, nothing that the command started is left. */
export async function runCommand(spec: CommandSpec, signal: AbortSignal): Promise<CommandOutcome> {
  if (lacksKey(spec.command)) throw missingKeyError(`The command \`${spec.command}\``);
  const started = performance.now();
  const runDir = runDirOf(spec.outputFile);
  // A check is simply run again after a crash, and must not meet what its first run left.
  await endLeftovers(spec.outputFile);
  makePrivateDir(runDir);
  makePrivateDir(spec.tempDir);
  let sandbox;
  try {
    const argv = ['bash', '--norc', '-c', RUN_STDIN];
    const bash = { argv, env: commandEnv(spec), cwd: spec.cwd, inputs: [], endsItsChildren: false };
    sandbox = spec.confinement && (await openSandbox(bash, spec, spec.confinement, runDir));
    const ending = await run(sandbox?.launch ?? bash, spec, runDir, signal);
    const failed = ending.exitCode !== 0;
    const denials = [...(sandbox?.denials(failed) ?? []), ...explainWithheld(spec)];
    return { ...ending, durationMs: Math.round(performance.now() - started), denials };
  } finally {
    sandbox?.close();
    fs.rmSync(runDir, { recursive: true, force: true });
  }
}

/**
 * Ends whatever is left of a command whose process was killed. Keys are masked before they reach the disk,
 * so the output so far is ready to read.
 */
export async function endLeftovers(outputFile: string): Promise<void> {
  const runDir = runDirOf(outputFile);
  const mark = readText(path.join(runDir, 'mark'));
  if (mark) await endMarked(mark);
  fs.rmSync(runDir, { recursive: true, force: true });
}

/** Holds what a command needs only while it runs. */
function runDirOf(outputFile: string): string {
  return `${outputFile}.running`;
}

async function run(launch: Launch, spec: CommandSpec, runDir: string, signal: AbortSignal): Promise<Ending> {
  const mark = newMark();
  const stdinFile = path.join(runDir, 'command');
  fs.writeFileSync(path.join(runDir, 'mark'), mark);
  fs.writeFileSync(stdinFile, spec.command);
  const output = new OutputFile(spec.outputFile, path.join(runDir, 'output'), spec.secrets);
  try {
    if (signal.aborted) return { ended: 'aborted', exitCode: null };
    const child = await supervise(launch, { mark, stdinFile });

    let cutBy: 'timeout' | 'aborted' | undefined;
    let writeError: unknown;
    const cut = (reason: typeof cutBy): void => {
      cutBy ??= reason;
      child.kill();
    };
    const abort = (): void => cut('aborted');
    const stopTimer = awakeTimer(spec.timeoutSeconds * 1000, () => cut('timeout'));
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    child.output.on('data', (piece: Buffer) => {
      try {
        if (!writeError) output.write(piece);
      } catch (error) {
        writeError = error;
        child.kill();
      }
    });

    const exitCode = await child.finished;
    stopTimer();
    signal.removeEventListener('abort', abort);
    if (writeError) throw writeError;
    output.flush();
    return cutBy ? { ended: cutBy, exitCode: null } : { ended: 'exit', exitCode };
  } finally {
    output.close();
  }
}
