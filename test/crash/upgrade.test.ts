import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { installOlderRelease } from '../replay/other-release';
import { until } from '../support/scratch';
import { newHome } from '../support/world';
import { expectDone, halfway, untilDraining } from './halfway';
import { sampledTest } from './sample';

const test = sampledTest(2);

async function halfwayOnOlderRelease() {
  const older = installOlderRelease();
  const start = ({ feature, env }) =>
    promisify(execFile)(process.execPath, [older, 'start', feature], { env });
  const held = await halfway({ home: newHome() }, start);
  await held.client;
  return held;
}

test('an upgrade replaces a workflow of other code from the record, and buys nothing again', async () => {
  const { world, reply } = await halfwayOnOlderRelease();
  const { workflow } = await world.temporal();
  const { runId } = await workflow.getHandle(world.id).describe();

  const upgrade = world.tilth('up');
  await untilDraining(world);
  reply.open();
  expect((await upgrade).stderr).toContain('Replacing the local service');

  expectDone(world, await world.finish(), { lost: 0 });
  expect((await workflow.getHandle(world.id, runId).describe()).status.name).toBe('TERMINATED');
  await workflow.getHandle(world.id).result();
});

test('signals and a cancellation that the older worker never heard reach the new workflow', async () => {
  const { world } = await halfwayOnOlderRelease();
  const handle = (await world.temporal()).workflow.getHandle(world.id);
  await world.kill('supervisor', 'worker');
  await handle.signal('setCaps', { usd: 5 });
  await handle.cancel();

  await world.tilth('up');
  await until(() => world.events('stop').length > 0);
  expect(await world.json('status')).toMatchObject({ stop: 'interrupted', caps: { usd: 5 } });
});
