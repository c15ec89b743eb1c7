import fs from 'node:fs';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { findTemporal } from '../../worker/service/temporal-cli';
import { cleanEnv, onCleanUp, until } from '../support/scratch';
import { bash, gate, submit, write } from '../support/script';
import { makeWorld, newHome, spawnCli } from '../support/world';
import { sampledTest } from './sample';

const test = sampledTest(3);

let cluster, stranger;
beforeAll(async () => {
  const executable = { type: 'existing-path', path: await findTemporal(process.env) };
  const server = await TestWorkflowEnvironment.createLocal({
    server: { executable, namespace: 'team', log: { format: 'pretty', level: 'never' } },
  });
  onCleanUp(() => server.teardown());
  cluster = { TEMPORAL_ADDRESS: server.address, TEMPORAL_NAMESPACE: 'team' };
  stranger = await makeWorld({ home: newHome(), env: cluster });
});

async function startWorker(home) {
  const worker = spawnCli(['worker'], { cwd: '/', env: cleanEnv({ ...cluster, TILTH_HOME: home.dir }) });
  const log = () =>
    worker.output.stderr
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const { machine } = await until(() => log().find(({ event }) => event === 'started'));
  return { ...worker, log, machine };
}

async function machineWith(options) {
  const home = newHome();
  return { world: await makeWorld({ home, env: cluster, ...options }), worker: await startWorker(home) };
}

test('each session stays on its own worker, and a client with an empty home lists, queries and steers them', async () => {
  const waiting = gate(submit());
  const one = await machineWith({ worker: [write('a', 'a'), submit()] });
  const two = await machineWith({ tasks: 2, worker: { 'T-001': [waiting] } });
  expect((await one.world.run('--usd', '0.001')).stop).toBe('token_cap');
  await two.world.start();
  await waiting.reached;

  const listed = await until(async () => {
    const { sessions } = await stranger.json('info', '--all');
    return sessions.some(({ stop }) => stop) && sessions.length === 2 && sessions;
  });
  expect(listed).toMatchObject([
    { id: two.world.id, machine: two.worker.machine, state: 'running' },
    { id: one.world.id, machine: one.worker.machine, state: 'stopped', stop: 'token_cap' },
  ]);
  expect(await stranger.json('status', one.world.id.slice(-6))).toMatchObject({
    stop: 'token_cap',
    spend_usd: 0.001,
    waiting_for: null,
  });
  expect((await stranger.json('cap', one.world.id, '--usd', '5')).caps.usd).toBe(5);
  expect((await stranger.json('resume', one.world.id)).code).toBe(2);
  expect((await stranger.json('resume', one.world.id, '--detach')).state).not.toBe('stopped');
  expect((await one.world.finish()).state).toBe('done');

  expect((await stranger.json('skip', two.world.id, '--task', 'T-009')).code).toBe(2);
  expect((await stranger.json('skip', two.world.id, '--task', 'T-002')).tasks[1].status).toBe('skipped');
  expect((await stranger.json('pause', two.world.id)).stop).toBe('interrupted');
  for (const { world, worker } of [one, two]) {
    expect(new Set(worker.log().flatMap(({ session }) => session ?? []))).toEqual(new Set([world.id]));
    expect(world.service()).toBeNull();
  }
  expect(fs.existsSync(stranger.home.dir)).toBe(false);
});

test('status names a machine that is gone, and its session goes on when it returns', async () => {
  const waiting = gate(submit());
  const { world, worker } = await machineWith({ worker: [bash('echo x >>ran'), waiting] });
  await world.start();
  await waiting.reached;
  worker.child.kill('SIGKILL');
  await worker.ended;
  expect(await stranger.json('status', world.id)).toMatchObject({
    state: 'crashed',
    waiting_for: worker.machine,
  });
  expect(await world.json('status')).toMatchObject({
    state: 'crashed',
    machine: worker.machine,
    next: 'tilth worker',
  });
  await stranger.json('cap', world.id, '--usd', '7');

  await startWorker(world.home);
  await until(() => world.events('caps_changed').length > 0);
  waiting.open();
  expect(await world.finish()).toMatchObject({ state: 'done', caps: { usd: 7 } });
  expect(world.committed('ran')).toBe('x');
});

test('on SIGTERM a worker lets the call in flight finish, and a second worker for one home is refused', async () => {
  const waiting = gate(write('a', 'a'));
  const { world, worker } = await machineWith({ worker: [waiting, submit()] });
  expect(await world.json('worker')).toMatchObject({
    code: 2,
    error: expect.stringContaining('Another worker'),
  });
  await world.start();
  await waiting.reached;
  worker.child.kill('SIGTERM');
  await until(() => worker.log().some(({ event }) => event === 'draining'));
  waiting.open();
  expect((await worker.ended).code).toBe(0);
  expect(world.events('model_call')).toHaveLength(1);

  await startWorker(world.home);
  expect((await world.finish()).state).toBe('done');
  expect(world.asked('worker')).toHaveLength(2);
});
