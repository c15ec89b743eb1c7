// What the supervisor does about a real server that was killed, and about the database that a kill left.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import { readService, stopService } from '../../worker/service/control';
import { retentionMark } from '../../worker/service/server-part';
import {
  afterTest,
  kill,
  occupy,
  pidsOf,
  portOf,
  serviceHome,
  startWorkflow,
  statusOf,
} from '../service/fixture';
import { isAlive, until, writeFiles } from '../support/scratch';
import { sampledTest } from './sample';

const test = sampledTest(4);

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
  // The server prints its banner to the supervisor, and would die of a broken pipe. Retention is raised after that.
  await until(() => fs.existsSync(retentionMark(fixture.home)));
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
