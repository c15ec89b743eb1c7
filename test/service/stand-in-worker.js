// Keeps the worker's side of the supervisor's contract, and logs what it is given. Files in the home steer it.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');

const has = (name) => fs.existsSync(path.join(process.env.TILTH_HOME, name));
const log = (entry) => console.log(JSON.stringify({ pid: process.pid, ...entry }));
const send = (message) => process.connected && process.send(message, () => {});
const address = process.argv[2];
const [host, port] = address.split(':');

if (has('crash')) throw new Error('The workflow bundle is missing.');

process.on('message', (event) => log({ event }));
process.on('SIGTERM', () => {
  const leave = (serverUp) => {
    log({ event: 'drained', serverUp });
    process.exit(0);
  };
  net.connect(Number(port), host, () => leave(true)).on('error', () => leave(false));
});
setInterval(() => has('busy') && send('busy'), 20);

const stray = spawn('sleep', ['600'], { stdio: 'ignore' }).pid;
log({ event: 'started', address, stray, env: process.env, cwd: process.cwd() });

/** Gives a function that rejects until the server serves. The stand-in for it only listens. */
function serverProbe() {
  if (process.env.PATH.includes('stand-in-server')) return () => once(net.connect(Number(port), host), 'end');
  const { Connection } = require('@temporalio/client');
  const channelArgs = { 'grpc.enable_http_proxy': 0, 'grpc.max_reconnect_backoff_ms': 100 };
  const { workflowService } = Connection.lazy({ address, channelArgs, interceptors: [] });
  return () => workflowService.describeNamespace({ namespace: 'default' });
}

async function untilServed() {
  const probe = serverProbe();
  while (!(await probe().catch(() => null))) await sleep(20);
}
void untilServed().then(() => send('ready'));
