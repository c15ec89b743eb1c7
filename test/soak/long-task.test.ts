import { replies, sizeOf } from '../session/long-task';
import { write } from '../support/script';
import { makeWorld } from '../support/world';

jest.setTimeout(600_000);

test('a task of 1,000 iterations finishes with a bounded history and prompt', async () => {
  const iterations = 1000;
  const world = await makeWorld({
    worker: replies(iterations, (number) => write('a.txt', `${number}\n`)),
    env: { TILTH_CONTEXT_TOKENS: '16000' },
  });
  expect(await world.run('--iterations', String(iterations))).toMatchObject({
    state: 'done',
    tasks: [{ iteration: iterations }],
  });
  expect(world.committed('a.txt')).toBe(String(iterations - 1));
  expect(world.asked('worker')).toHaveLength(iterations);
  expect(Math.max(...world.requests.map(sizeOf))).toBeLessThan(16_000 * 4);
  const lengths = [];
  for await (const run of (await world.temporal()).workflow.list({ query: `WorkflowId = '${world.id}'` }))
    lengths.push(run.historyLength ?? 0);
  expect(lengths.length).toBeGreaterThan(5);
  expect(Math.max(...lengths)).toBeLessThan(1000);
});
