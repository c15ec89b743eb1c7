import { submit, write } from '../support/script';
import { makeWorld } from '../support/world';

export const sizeOf = ({ messages }) => JSON.stringify(messages).length;

/** Compaction changes a conversation's length, so this counts its own replies. */
export function replies(count, entry) {
  let given = 0;
  return () => (++given < count ? entry(given) : submit());
}

/** Runs one task of so many iterations, which must take more than `runs` runs of its workflow. */
export async function expectBoundedTask({ iterations, runs }) {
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
  expect(lengths.length).toBeGreaterThan(runs);
  expect(Math.max(...lengths)).toBeLessThan(1000);
}
