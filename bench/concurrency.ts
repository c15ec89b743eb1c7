// Many tasks at once, many sessions at once, and what each asks of Temporal.
import { sessionIds } from '../core/session/record/catalog';
import { until } from '../test/support/scratch';
import { bash, write } from '../test/support/script';
import { connect } from '../worker/connection';
import { megabytes, type Row, serviceMb, time, times } from './measure';
import { OURS, rig, type Work } from './rig';

const SESSIONS = 50;
const ITERATIONS = 20;

export async function* lanes(): AsyncGenerator<Row> {
  const tasks = Array.from({ length: 4 }, () => ({ front: 'depends_on: []' }));
  const warm = await rig(OURS);
  await warm.run();
  const timeWith = async (parallel: string): Promise<number> =>
    (
      await (
        await rig(OURS, { tasks, iterations: 5, latencyMs: 1500 }, warm.home)
      ).run('--parallel', parallel)
    ).ms;
  const [apart, together] = [await timeWith('1'), await timeWith('4')];
  yield [
    'Four tasks of 7 calls at 1.5 s, in sequence against at once',
    `${time(apart)} against ${time(together)}`,
    '',
    times(apart / together),
  ];
}

export async function* sessions(): AsyncGenerator<Row> {
  const warm = await rig(OURS);
  await warm.run();
  const before = serviceMb(warm.home);
  let open = (): void => undefined;
  const allStarted = new Promise<void>((resolve) => (open = resolve));
  const subject = await rig(
    OURS,
    { iterations: ITERATIONS, latencyMs: 2000, onRequest: () => allStarted },
    warm.home,
  );
  for (let started = 0; started < SESSIONS; started++) await subject.start();
  await until(() => subject.arrivals.length === SESSIONS);

  const began = performance.now();
  let peak = before;
  open();
  const client = await connect(warm.home, process.env);
  const sampler = setInterval(() => (peak = Math.max(peak, serviceMb(warm.home))), 500);
  await Promise.all(sessionIds(warm.home).map((id) => client.workflow.getHandle(id).result()));
  const seconds = (performance.now() - began) / 1000;
  clearInterval(sampler);
  await client.connection.close();

  const listed: { stop: string; tasks_done: number }[] = JSON.parse(
    (await subject.cli('info', '--json')).stdout,
  ).sessions;
  const done = listed.filter(({ stop, tasks_done }) => stop === 'all_done' && tasks_done === 1).length - 1;
  const ideal = (ITERATIONS + 2) * 2;
  yield [
    `${SESSIONS} sessions at once, each of ${ITERATIONS + 2} calls at 2 s`,
    `${done} done in ${seconds.toFixed(1)} s; the calls alone take ${ideal} s`,
  ];
  yield ['Their throughput', `${(subject.arrivals.length / seconds).toFixed(1)} iterations a second`];
  yield [
    'Their memory',
    `${megabytes(peak)} in all, ${((peak - before) / SESSIONS).toFixed(1)} MB more for each`,
  ];
}

export async function* history(): AsyncGenerator<Row> {
  const sizeAfter = async (
    iterations: number,
    act: Work['act'],
  ): Promise<{ events: number; bytes: number }> => {
    const subject = await rig(OURS, { iterations, act });
    await subject.run();
    const client = await connect(subject.home, process.env);
    const handle = client.workflow.getHandle(sessionIds(subject.home)[0]!);
    await handle.result();
    const { historyLength, historySize = NaN } = await handle.describe();
    await client.connection.close();
    return { events: historyLength, bytes: historySize };
  };
  for (const call of [bash('true'), write('a.txt', 'a')]) {
    const [few, more] = [await sizeAfter(10, () => call), await sizeAfter(30, () => call)];
    const kilobytes = ((more.bytes - few.bytes) / 20 / 1000).toFixed(1);
    yield [
      `History for an iteration that calls \`${call.name}\``,
      `${(more.events - few.events) / 20} events, ${kilobytes} kB`,
    ];
  }
}
