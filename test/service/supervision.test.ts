import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { readService, stopService, workerReady } from '../../worker/service/control';
import { isAlive, until, writeFiles } from '../support/scratch';
import {
  afterTest,
  kill,
  occupy,
  pidsOf,
  portOf,
  serviceHome,
  standInHome,
  startWorkflow,
  statusOf,
} from './fixture';

test('a killed worker is replaced every time, and its children go with it', async () => {
  const { home, start, replaced, workerEvents } = standInHome();
  const first = await start();
  for (let round = 0, service = first; round < 5; round++) {
    await kill(service.worker_pid);
    await replaced(service, 'worker_pid');
    service = await workerReady(home);
    expect(service.server_pid).toBe(first.server_pid);
  }
  const strays = workerEvents('started').map(({ stray }) => stray);
  expect(strays.filter(isAlive)).toEqual([strays[5]]);
});

test('a killed server comes back with its data on the same port, and the worker is told', async () => {
  const { home, start, client, workerEvents } = serviceHome();
  const before = await start();
  const temporal = await client();
  await startWorkflow(temporal, 'kept');
  const told = workerEvents('server-restarted').length;
  await kill(before.server_pid);
  await until(() => workerEvents('server-restarted').length > told);
  expect(readService(home)).toEqual({ ...before, server_pid: expect.any(Number) });
  expect(await statusOf(temporal, 'kept')).toBe('RUNNING');
});

test('if the port is taken between two servers, server and worker move', async () => {
  const { start, client, replaced, workerEvents } = serviceHome();
  const before = await start();
  await startWorkflow(await client(), 'kept');
  process.kill(before.supervisor_pid, 'SIGSTOP');
  await kill(before.server_pid);
  await until(() => occupy(portOf(before.address)).catch(() => null));
  process.kill(before.supervisor_pid, 'SIGCONT');

  await replaced(before, 'worker_pid');
  const after = await start();
  expect(after.address).not.toBe(before.address);
  expect(workerEvents('started').at(-1).address).toBe(after.address);
  expect(await statusOf(await client(), 'kept')).toBe('RUNNING');
});

test.each([
  ['the next start', ({ start }) => start()],
  ['a stop', async ({ home }) => expect(await stopService(home)).toBe(true)],
])("a killed supervisor's orphans work on until %s", async (_, next) => {
  const fixture = serviceHome();
  const before = await fixture.start();
  const temporal = await fixture.client();
  await kill(before.supervisor_pid);
  expect(readService(fixture.home)).toBeNull();
  await startWorkflow(temporal, 'unsupervised');

  await next(fixture);
  expect(pidsOf(before).filter(isAlive)).toEqual([]);
  expect(fixture.workerEvents('drained')).toMatchObject([{ pid: before.worker_pid, serverUp: true }]);
});

test('after everything was killed it starts again, and spares a stranger with a recorded pid', async () => {
  const { home, file, start, client } = serviceHome();
  const before = await start();
  await startWorkflow(await client(), 'kept');
  await kill(before.supervisor_pid, before.server_pid);
  process.kill(-before.worker_pid, 'SIGKILL');
  const stranger = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  afterTest(() => stranger.kill());
  for (const name of ['supervisor.pid', 'server.pid', 'worker.pid']) {
    fs.writeFileSync(file(name), fs.readFileSync(file(name), 'utf8').replace(/^\d+/, stranger.pid));
  }

  expect(await stopService(home)).toBe(false);
  expect((await start()).address).toBe(before.address);
  expect(isAlive(stranger.pid)).toBe(true);
  expect(await statusOf(await client(), 'kept')).toBe('RUNNING');
});

test.each([
  ['was cut while being made', { 'temporal.db': '' }],
  ['was emptied', { 'temporal.db': '', sound: '' }],
  ['is damaged', { 'temporal.db': 'not SQLite '.repeat(1000), sound: '' }],
])('a database that %s is put aside for a new one', async (_, files) => {
  const { file, client } = serviceHome();
  writeFiles(file('data'), files);
  const temporal = await client();
  await startWorkflow(temporal, 'new');
  expect(await statusOf(temporal, 'new')).toBe('RUNNING');
  expect(fs.existsSync(file('data.old/temporal.db'))).toBe(true);
});

test('it exits when idle, but not while a session runs or once it is pinned', async () => {
  const [idle, busy, pinned] = [standInHome(), standInHome(), standInHome()];
  const idleMs = 3000;
  writeFiles(busy.home.dir, { busy: '' });
  const working = await busy.start({ idleMs });
  await pinned.start({ idleMs, ui: true });
  const last = await idle.start({ idleMs });

  await until(() => !pidsOf(last).some(isAlive));
  expect(readService(busy.home)).toEqual(working);
  fs.rmSync(path.join(busy.home.dir, 'busy'));
  await until(() => !pidsOf(working).some(isAlive));
  expect(readService(pinned.home)).not.toBeNull();
});

test('it exits when its home is removed, and does not make it again', async () => {
  const { home, start } = standInHome();
  const service = await start({ ui: true });
  fs.rmSync(home.dir, { recursive: true, maxRetries: 3 });
  await until(() => !pidsOf(service).some(isAlive));
  expect(fs.existsSync(home.dir)).toBe(false);
});

test('a long log is cut, and its last part kept', async () => {
  const { file, start } = standInHome();
  await start();
  fs.appendFileSync(file('worker.log'), 'line\n'.repeat(1_000_000));
  await until(() => fs.statSync(file('worker.log')).size === 0);
  expect(fs.statSync(file('worker.log.1')).size).toBeGreaterThan(5_000_000);
});

test('it goes on supervising while it cannot write, and catches up after', async () => {
  const { home, file, start, workerEvents } = standInHome();
  const before = await start();
  const blocked = [file('service.json'), file('supervisor.log')];
  process.kill(before.supervisor_pid, 'SIGSTOP');
  for (const name of blocked) {
    fs.rmSync(name);
    fs.mkdirSync(name);
  }
  process.kill(before.supervisor_pid, 'SIGCONT');
  await kill(before.worker_pid);
  const { pid } = await until(() => workerEvents('started')[1]);

  for (const name of blocked) fs.rmdirSync(name);
  expect(await until(() => readService(home))).toEqual({ ...before, worker_pid: pid });
});
