import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expectDone, halfway, untilDraining } from '../crash/halfway';
import { installOlderRelease } from './other-release';

test('an upgrade replaces a workflow of other code from the record, and buys nothing again', async () => {
  const older = installOlderRelease();
  const start = ({ feature, env }) =>
    promisify(execFile)(process.execPath, [older, 'start', feature], { env });
  const { world, reply, client } = await halfway({}, start);
  await client;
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
