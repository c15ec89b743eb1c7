import fs from 'node:fs';
import path from 'node:path';
import { readService, workerReady } from '../../worker/service/control';
import { isAlive, until, writeFiles } from '../support/scratch';
import { kill, pidsOf, standInHome } from './fixture';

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
