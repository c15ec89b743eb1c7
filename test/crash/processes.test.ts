// Killing the client, the worker, the server and the supervisor, and losing what Temporal knows.
import fs from 'node:fs';
import path from 'node:path';
import { readText } from '../../core/system/files';
import { ensureService } from '../../worker/service/control';
import { livePid } from '../../worker/service/processes';
import { isAlive, until } from '../support/scratch';
import { bash, COST, submit } from '../support/script';
import { makeWorld } from '../support/world';
import { ending, EVERYTHING, expectDone, halfway, untilDraining } from './halfway';
import { sampledTest } from './sample';

const test = sampledTest(12);

test('the session goes on without its client', async () => {
  const { world, reply, client } = await halfway();
  client.child.kill('SIGKILL');
  await client.ended;
  reply.open();
  expectDone(world, await world.finish(), { lost: 0 });
});

test.each([
  [['worker'], 1],
  [['server'], 0],
  [['supervisor'], 0],
  [['worker', 'server'], 1],
])(
  'the session, and the client that follows it, go on by themselves after a kill of %j',
  async (parts, lost) => {
    const { world, reply, client } = await halfway();
    await world.kill(...parts);
    reply.open();
    expectDone(world, await ending(client), { lost });
  },
);

test('with supervisor and worker killed, the client says that the session has crashed, and a resume goes on', async () => {
  const { world, reply, client } = await halfway();
  await world.kill('supervisor', 'worker');
  expect(await ending(client)).toMatchObject({
    code: 4,
    state: 'crashed',
    next: `tilth resume ${world.id}`,
  });
  reply.open();
  expectDone(world, await world.json('resume'), { lost: 1 });
});

test('with supervisor and server killed, the worker keeps the reply in flight for the resume', async () => {
  const { world, reply, client } = await halfway();
  await world.kill('supervisor', 'server');
  reply.open();
  expect(await ending(client)).toMatchObject({ code: 4, state: 'crashed' });
  expectDone(world, await world.json('resume'), { lost: 0 });
});

test('after everything was killed, two resumes at once make one run, and both follow it', async () => {
  const { world, reply, client } = await halfway();
  client.child.kill('SIGKILL');
  await world.kill(...EVERYTHING);
  expect(await world.json('status')).toMatchObject({ state: 'crashed', stop: null });
  expect(livePid(world.home, 'supervisor')).toBeNull();

  const resumes = [world.spawn('resume', '--json'), world.spawn('resume', '--json')];
  await until(() => resumes.every(({ output }) => /Resuming|already running/.test(output.stderr)));
  reply.open();
  for (const resume of resumes) expectDone(world, await ending(resume), { lost: 1 });
  expect(world.events('session_resume')).toHaveLength(1);
});

test.each([
  ['deleted', (data) => fs.rmSync(data, { recursive: true })],
  [
    'damaged',
    (data) =>
      fs.readdirSync(data).forEach((file) => fs.writeFileSync(path.join(data, file), 'x'.repeat(8192))),
  ],
])("with Temporal's data %s, a resume rebuilds the workflow from the record", async (_, spoil) => {
  const { world, reply } = await halfway();
  await world.kill(...EVERYTHING);
  spoil(path.join(world.home.dir, 'service/data'));
  reply.open();
  expectDone(world, await world.json('resume'), { lost: 1 });
});

test('a terminated workflow stops its session, and a resume goes on in the same conversation', async () => {
  const { world, reply, client } = await halfway();
  await (await world.temporal()).workflow.getHandle(world.id).terminate();
  reply.open();
  expect(await ending(client)).toMatchObject({ code: 4, stop: 'interrupted' });
  expectDone(world, await world.json('resume'), { lost: 0 });
});

test('terminating the workflow cuts a command in flight', async () => {
  const world = await makeWorld({ worker: [bash('touch begun; sleep 600')] });
  await world.start();
  await until(() => fs.existsSync(world.file('workspace/begun')));
  await (await world.temporal()).workflow.getHandle(world.id).terminate();
  expect(await world.finish()).toMatchObject({ stop: 'interrupted' });
  expect(world.events('tool_result')[0].result).toContain('The command was interrupted');
});

test('a command runs once, to its end, through an outage of the server', async () => {
  const stage = (name) => `echo ${name} >>ran.txt; until [ -e go ]; do sleep 0.05; done; rm go`;
  const world = await makeWorld({
    worker: [bash(['before', 'during', 'after'].map(stage).join('; ')), submit()],
  });
  const hasReached = (name) => until(() => readText(world.file('workspace/ran.txt'))?.includes(name));
  const goOn = () => fs.writeFileSync(world.file('workspace/go'), '');
  await world.start();
  await hasReached('before');
  const handle = (await world.temporal()).workflow.getHandle(world.id);
  const attempts = async () => (await handle.describe()).raw.pendingActivities;
  const first = await attempts();

  // A supervisor that is held still brings no server back.
  const { supervisor_pid } = world.service();
  process.kill(supervisor_pid, 'SIGSTOP');
  try {
    await world.kill('server');
    goOn();
    await hasReached('during');
  } finally {
    process.kill(supervisor_pid, 'SIGCONT');
  }
  const isAskedAgain = (now) =>
    now.some(({ lastStartedTime }) => lastStartedTime) && now.length > first.length;
  await until(() => attempts().then(isAskedAgain, () => false));
  goOn();
  await hasReached('after');
  goOn();

  expect((await world.finish()).code).toBe(0);
  expect(world.committed('ran.txt')).toBe('before\nduring\nafter');
  expect(world.results()).toEqual(['[Exit code 0.]']);
});

test('downtime counts against no cap, and the time at work before it still does', async () => {
  const { world, reply } = await halfway();
  const worked = await until(async () => (await world.json('status')).running_seconds);
  await world.kill(...EVERYTHING);
  const dayBefore = (ts) => new Date(Date.parse(ts) - 24 * 3600_000).toISOString();
  const log = readText(world.file('events.jsonl'));
  fs.writeFileSync(world.file('events.jsonl'), log.replace(/(?<=^\{"ts":")[^"]+/gm, dayBefore));

  // Not a resume, which would start the clock again.
  await ensureService(world.home, world.env);
  reply.open();
  const status = await world.finish();
  expectDone(world, status, { lost: 1 });
  expect(status.running_seconds).toBeGreaterThanOrEqual(worked);
  expect(status.running_seconds).toBeLessThan(3600);
});

test('down lets a model call in flight finish, and up goes on', async () => {
  const { world, reply } = await halfway();
  const { worker_pid } = world.service();
  const down = world.tilth('down');
  await untilDraining(world);
  reply.open();
  expect((await down).code).toBe(0);
  expect(isAlive(worker_pid)).toBe(false);
  expect(await world.json('status')).toMatchObject({ state: 'crashed', spend_usd: 2 * COST });

  expect((await world.tilth('up')).code).toBe(0);
  expectDone(world, await world.finish(), { lost: 0 });
  expect(world.events('session_resume')).toEqual([]);
});

test('a cancellation that waits behind the workflow task of a dead worker still pauses', async () => {
  const { world } = await halfway();
  const handle = (await world.temporal()).workflow.getHandle(world.id);
  // A worker that is held still is handed the task, and never finishes it.
  process.kill(world.service().worker_pid, 'SIGSTOP');
  try {
    await handle.signal('setCaps', { usd: 5 });
    await until(async () => (await handle.describe()).raw.pendingWorkflowTask?.startedTime);
    await handle.cancel();
  } finally {
    await world.kill('worker');
  }

  await until(() => world.events('stop').length > 0);
  expect(await world.json('status')).toMatchObject({ stop: 'interrupted', caps: { usd: 5 } });
  expect(world.events('caps_changed')).toHaveLength(1);
});
