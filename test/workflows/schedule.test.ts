import fc from 'fast-check';
import { startable } from '../../workflows/schedule';
import { taskId } from '../support/script';

const ENDINGS = {
  done: { status: 'done', settled: true },
  skipped: { status: 'skipped', settled: true },
  failed: { status: 'failed', stop: 'iter_cap' },
  blocked: { status: 'running', stop: 'blocked' },
};

/** Each task depends on earlier ones, by name or by default, and has an ending in store. */
const plans = fc
  .array(
    fc.record({
      picks: fc.option(fc.array(fc.nat(), { maxLength: 3 }), { freq: 4 }),
      ending: fc.constantFrom('done', 'done', 'done', 'skipped', 'failed', 'blocked'),
    }),
    { minLength: 1, maxLength: 14 },
  )
  .map((list) =>
    list.map(({ picks, ending }, at) => ({
      id: taskId(at + 1),
      dependsOn: picks && (at === 0 ? [] : picks.map((pick) => taskId((pick % at) + 1))),
      ending,
    })),
  );

const pending = (task) => ({
  status: 'pending',
  settled: false,
  skipRequested: false,
  stop: null,
  inWorkspace: false,
  dependsOn: null,
  ...task,
});
const isSettled = ({ status }) => status === 'done' || status === 'skipped';
const awaited = (tasks, task) => tasks.filter(({ id }) => task.dependsOn?.includes(id) ?? id < task.id);
const ids = (tasks) => tasks.map(({ id }) => id);

test('no task starts before its dependencies, the limit holds, no lane idles and none starves', () => {
  const property = fc.property(
    plans,
    fc.integer({ min: 1, max: 5 }),
    fc.infiniteStream(fc.nat()),
    (plan, limit, order) => {
      const tasks = plan.map(pending);
      const isReady = (task) => task.status === 'pending' && awaited(tasks, task).every(isSettled);
      const inFlight = [];
      do {
        for (const task of startable(tasks, new Set(ids(inFlight)), limit)) {
          expect(isReady(task)).toBe(true);
          inFlight.push(Object.assign(task, { status: 'running' }));
        }
        expect(inFlight.length).toBeLessThanOrEqual(limit);
        if (inFlight.length < limit) expect(tasks.filter(isReady)).toEqual([]);
        const [ending] = inFlight.splice(order.next().value % inFlight.length, 1);
        if (!ending) break;
        Object.assign(ending, ENDINGS[ending.ending]);
      } while (tasks.length > 0);
      expect(tasks.filter(isReady)).toEqual([]);
    },
  );
  fc.assert(property, { seed: 6, numRuns: 500 });
});

test('after a crash, tasks that had begun go on before new ones start', () => {
  const tasks = [
    pending({ id: 'T-001', dependsOn: [] }),
    pending({ id: 'T-002', dependsOn: [], status: 'running' }),
  ];
  expect(ids(startable(tasks, new Set(), 1))).toEqual(['T-002']);
});

test('trouble that any task would meet starts no more, and a skip needs no free lane', () => {
  const tasks = [
    pending({ id: 'T-001', dependsOn: [], status: 'running', stop: 'token_cap' }),
    pending({ id: 'T-002', dependsOn: [] }),
    pending({ id: 'T-003', skipRequested: true }),
  ];
  expect(ids(startable(tasks, new Set(), 4))).toEqual(['T-003']);
  expect(ids(startable(tasks, new Set(['T-001']), 1))).toEqual(['T-003']);
});

test('unfinished work in the workspace is finished before any other task starts', () => {
  const tasks = [pending({ id: 'T-001' }), pending({ id: 'T-002', inWorkspace: true })];
  expect(ids(startable(tasks, new Set(), 4))).toEqual(['T-002']);
});
