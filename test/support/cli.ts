// Two ways to run the built CLI: as a process of its own, and in a process that has it loaded already.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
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

const idleHosts = new Set();

/** Its output goes to files, since all that a command wrote to a file is there when the host answers. */
function startHost() {
  const dir = scratchDir();
  const files = ['stdout', 'stderr'].map((name) => path.join(dir, name));
  const fds = files.map((file) => fs.openSync(file, 'a'));
  const options = { env: cleanEnv(), execArgv: [], stdio: ['ignore', ...fds, 'ipc'] };
  const child = fork(path.join(__dirname, 'cli-host.js'), options);
  for (const fd of fds) fs.closeSync(fd);
  const host = { child, files, exited: once(child, 'exit').finally(() => idleHosts.delete(host)) };
  onCleanUp(() => {
    child.kill('SIGKILL');
    return host.exited;
  });
  return host;
}

/** Node reads these only as it starts. */
const nodeSettings = (env) => String(Object.entries(env).filter(([name]) => name.startsWith('NODE_')));

/** Runs a command to its end, and gives `{ code, stdout, stderr }`. Loading the CLI is most of what a command costs. */
export async function runCli(args, { cwd, env }) {
  if (nodeSettings(env) !== nodeSettings(cleanEnv())) return spawnCli(args, { cwd, env }).ended;
  const [host = startHost()] = idleHosts;
  idleHosts.delete(host);
  for (const file of host.files) fs.truncateSync(file);
  host.child.send({ args: args.map(String), cwd, env });
  const [code] = await Promise.race([once(host.child, 'message'), host.exited]);
  if (host.child.exitCode === null && !host.child.signalCode) idleHosts.add(host);
  const [stdout, stderr] = host.files.map((file) => fs.readFileSync(file, 'utf8'));
  return { code, stdout, stderr };
}
