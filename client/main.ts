#!/usr/bin/env node
import { CommanderError } from 'commander';
import { locateHome } from '../core/inputs/settings/environment';
import { codeOf, isDiskFull, messageOf, TilthError } from '../core/system/errors';
import type { Env } from '../core/system/home';
import { thisBuild } from '../core/system/package';
import { EXIT, type Result } from './command';
import { createProgram } from './program';
import { styled, Terminal } from './terminal';

function explained(error: unknown): TilthError {
  if (error instanceof TilthError) return error;
  if (error instanceof CommanderError) {
    const cause = error.code === 'commander.help' ? 'a command is needed' : error.message;
    const [first = '', ...details] = cause.replace(/^error: /, '').split('\n');
    return new TilthError(first, { details, hint: 'Add --help to see the usage.' });
  }
  if (isDiskFull(error)) {
    return new TilthError('The disk is full.', {
      details: [messageOf(error)],
      hint: 'Make room, then run the command again.',
    });
  }
  return new TilthError(messageOf(error), {
    kind: 'fault',
    hint: 'Run `tilth doctor` to check this machine.',
  });
}

/** The one place where a failure becomes words and an exit code. */
function report(error: unknown, out: Terminal): Result {
  const { message, details, hint, kind } = explained(error);
  out.setFooter('');
  out.warn(styled('red', 'error: '), message);
  for (const line of details) out.warn(`  ${line}`);
  if (hint) out.warn(styled('cyan', 'hint: '), hint);
  return { json: { error: message, details, hint: hint ?? null }, exit: EXIT[kind] };
}

/** `npm run client` moves to the package's folder, but paths were typed for the one that the user is in. */
function workingDir({ npm_lifecycle_event, INIT_CWD, PWD }: Env): string {
  try {
    return (npm_lifecycle_event === 'client' && INIT_CWD) || process.cwd();
  } catch {
    // It has been removed, as a worktree is by `accept`. Most commands only need its name.
    return PWD ?? '/';
  }
}

/** Runs one command, and gives its exit code once all of its output is written. */
export async function main(args: string[]): Promise<number> {
  const json = args.includes('--json');
  const out = new Terminal(json);
  let result: Result = { json: undefined };
  const { version } = thisBuild();
  // The answer to --help or --version.
  let text = '';
  const program = createProgram(
    version,
    (more) => (text += more),
    async (load, input) => {
      const context = {
        env: { ...process.env },
        cwd: workingDir(process.env),
        home: locateHome(process.env),
        out,
      };
      result = await (await load()).run(context, input as never);
    },
  );
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) {
      out.say(text.trimEnd());
      result = { json: error.code === 'commander.version' ? { version } : { help: text } };
    } else result = report(error, out);
  }
  const last = json && result.json !== undefined ? `${JSON.stringify(result.json, null, 2)}\n` : '';
  await new Promise((written) => process.stderr.write('', () => process.stdout.write(last, written)));
  return result.exit ?? EXIT.done;
}

// A reader that has gone (`| head`, a closed terminal) is no failure of the command.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE' && codeOf(error) !== 'EIO') throw error;
  });
}

// An open Temporal connection would keep the process alive, so it is told to exit.
if (require.main === module) void main(process.argv.slice(2)).then((code) => process.exit(code));
