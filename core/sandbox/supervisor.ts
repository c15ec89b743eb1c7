// Starts a program so that nothing it starts outlives it, or us.
import { execFile, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import type { Duplex, Readable } from 'node:stream';
import { promisify } from 'node:util';
import type { Env } from '../system/home';

export interface Launch {
  argv: string[];
  env: Env;
  cwd: string;
  /** What the program can read on descriptors `FIRST_INPUT_FD` and up. */
  inputs: string[];
  /** Whether its exit takes everything that it started along, which spares a search of all processes. */
  endsItsChildren: boolean;
}

export interface Supervised {
  /** Its stdout and stderr. */
  output: Readable;
  /** Its exit status as a shell reports it. By then, everything it started is gone and `output` has ended. */
  finished: Promise<number>;
  kill(): void;
}

export const FIRST_INPUT_FD = 4;
/** How long to wait for a process that we may not kill, such as a setuid one, to let go of the output. */
const STRAGGLER_MS = 2000;

// A command's processes are known by a mark: a random value of the limit on file locks, which Linux hands
// down to children and does not enforce. A daemon leaves its process group and may overwrite its environment,
// but keeps this, and a stranger with a reused pid does not have it.
const END_MARKED = `
end_marked() {
  local PATH=/usr/bin:/bin:$PATH file pid stat alive
  while :; do
    alive=
    for file in $(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits); do
      pid=\${file//[^0-9]}
      kill -KILL "$pid" && read -r stat <"/proc/$pid/stat" && [[ \${stat##*) } != Z* ]] && alive=1
    done
    [[ $alive ]] || return 0
    sleep 0.005
  done
}`;

// Descriptor 3 is a lifeline: it closes when we say so, and when we die. A line on it says that nothing is left
// to end. The output goes through cat because Node's pipes are sockets, on which "> /dev/stderr" fails.
const SUPERVISE = `${END_MARKED}
mark=$1 folder=$2; shift 2
exec > >(PATH=/usr/bin:/bin:$PATH; exec cat 3<&-)
set -m
(ulimit -Sx "$mark"; exec 2>&1 3<&-; cd -- "$folder" && exec "$@") &
job=$!
set +m
(read -ru 3 || { kill -KILL -- "-$job"; end_marked "$mark"; }) >/dev/null &
wait "$job"`;

/** Neither start-up files nor exported functions may change what these scripts do. */
const PLAIN_BASH = ['--norc', '-p', '-c'];

export function newMark(): string {
  return String(randomInt(2 ** 40, 2 ** 48));
}

export async function endMarked(mark: string): Promise<void> {
  await promisify(execFile)('bash', [...PLAIN_BASH, `${END_MARKED}\nend_marked "$1"`, 'tilth', mark], {
    cwd: '/',
  });
}

export async function supervise(
  { argv, env, cwd, inputs, endsItsChildren }: Launch,
  { mark, stdinFile }: { mark: string; stdinFile: string },
): Promise<Supervised> {
  const stdin = fs.openSync(stdinFile, 'r');
  const child = spawn('bash', [...PLAIN_BASH, SUPERVISE, 'tilth', mark, cwd, ...argv], {
    cwd: '/',
    env,
    detached: true,
    stdio: [stdin, 'pipe', 'ignore', 'pipe', ...inputs.map(() => 'pipe' as const)],
  });
  fs.closeSync(stdin);
  await once(child, 'spawn');

  const [lifeline, ...inputPipes] = child.stdio.slice(3) as [Duplex, ...Duplex[]];
  // A program that ends early resets these; its exit status tells the story.
  for (const pipe of [lifeline, ...inputPipes]) pipe.on('error', () => {}).resume();
  inputPipes.forEach((pipe, index) => pipe.end(inputs[index]));

  const finished = new Promise<number>((resolve) => {
    let giveUp: NodeJS.Timeout | undefined;
    child.once('exit', (_code, signal) => {
      if (endsItsChildren && !signal && lifeline.writable) lifeline.write('\n');
      lifeline.end();
      giveUp = setTimeout(() => child.stdio.forEach((pipe) => pipe?.destroy()), STRAGGLER_MS);
    });
    child.once('close', (code, signal) => {
      clearTimeout(giveUp);
      resolve(signal ? 128 + os.constants.signals[signal] : Number(code));
    });
  });
  return { output: child.stdout as Readable, finished, kill: () => lifeline.end() };
}
