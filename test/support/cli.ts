// Two ways to run the built CLI: as a process of its own, and in a process that has it loaded already.
import { spawn } from 'node:child_process';
import path from 'node:path';
import { CliHosts } from './cli-hosts';
import { cleanEnv, onCleanUp, scratchDir } from './scratch';

const MAIN = path.join(__dirname, '../../dist/client/main.js');

/** Starts the CLI. `ended` gives `{ code, stdout, stderr }`; `output` is what it has printed so far. */
export function spawnCli(args, { cwd, env }) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const ended = new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output })));
  onCleanUp(() => child.kill('SIGKILL'));
  return { child, output, ended };
}

// In jest the hosts belong to the worker, and outlast the file.
const hosts = globalThis.cliHosts ?? new CliHosts(scratchDir);

/** Node reads these only as it starts. */
const nodeSettings = (env) => String(Object.entries(env).filter(([name]) => name.startsWith('NODE_')));

/** Runs a command to its end, and gives `{ code, stdout, stderr }`. Loading the CLI is most of what a command costs. */
export async function runCli(args, { cwd, env }) {
  if (nodeSettings(env) !== nodeSettings(cleanEnv())) return spawnCli(args, { cwd, env }).ended;
  onCleanUp(() => hosts.end(globalThis.cliHosts ? 'busy' : 'all'));
  return hosts.run({ args: args.map(String), cwd, env }, cleanEnv());
}
