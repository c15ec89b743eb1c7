#!/usr/bin/env node
import { CommanderError } from 'commander';
import { codeOf, isDiskFull, messageOf, TilthError } from '../store/errors';
import type { Env } from '../store/home';
import { thisBuild } from '../store/package';
import { locateHome } from '../store/settings/locate-home';
import { EXIT, type Result } from './command';
import { createProgram } from './program';
import { styled, Terminal } from './terminal';

function explained(error: unknown): TilthError {
  if (error instanceof TilthError) return error;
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
  if (error instanceof CommanderError) {
    return error.exitCode === 0
      ? { json: undefined }
      : { json: { error: error.message }, exit: EXIT.refused };
  }
  const { message, details, hint, kind } = explained(error);
  out.setFooter('');
  out.warn(styled('red', 'error: '), message);
  for (const line of details) out.warn(`  ${line}`);
  if (hint) out.warn(styled('cyan', 'hint: '), hint);
  return { json: { error: message, details, hint: hint ?? null }, exit: EXIT[kind] };
}

/** `npm run client` moves to the package's folder, but paths were typed for the one that the user is in. */
function workingDir({ npm_lifecycle_event, INIT_CWD }: Env): string {
  return (npm_lifecycle_event === 'client' && INIT_CWD) || process.cwd();
}

async function main(): Promise<void> {
  const json = process.argv.includes('--json');
  const out = new Terminal(json);
  let result: Result = { json: undefined };
  const program = createProgram(thisBuild().version, async (load, input) => {
    const context = {
      env: { ...process.env },
      cwd: workingDir(process.env),
      home: locateHome(process.env),
      out,
    };
    result = await (await load()).run(context, input as never);
  });
  try {
    await program.parseAsync();
  } catch (error) {
    result = report(error, out);
  }
  const last = json && result.json !== undefined ? `${JSON.stringify(result.json, null, 2)}\n` : '';
  // An open Temporal connection would keep the process alive, so leave once the output is written.
  process.stderr.write('', () => process.stdout.write(last, () => process.exit(result.exit ?? EXIT.done)));
}

// A reader that has gone (`| head`, a closed terminal) is no failure of the command.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE' && codeOf(error) !== 'EIO') throw error;
  });
}

void main();
