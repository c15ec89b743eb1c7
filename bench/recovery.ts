// How long work stands still: from a kill to the next request.
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive, until } from '../test/support/scratch';
import { gate } from '../test/support/script';
import { readService, type Service } from '../worker/service/control';
import { type Options, type Row, samplesOf, spread } from './measure';
import { OURS, rig, type Rig } from './rig';

const KILLED_AT = 20;

/** Runs a session to its 20th request, and holds that one while `disturb` acts. Gives the time that `disturb` gives. */
async function atRequest(disturb: (subject: Rig, service: Service) => Promise<number>): Promise<number> {
  const hold = gate({});
  const subject = await rig(OURS, {
    iterations: KILLED_AT + 2,
    onRequest: (count) => count === KILLED_AT && hold(),
  });
  await subject.start();
  await hold.reached;
  const ms = await disturb(subject, readService(subject.home)!);
  await subject.cli('down');
  return ms;
}

const nextRequest = (subject: Rig): Promise<number> => until(() => subject.arrivals[KILLED_AT]);

/** Kills the worker at a random moment of a session whose model takes `latencyMs`. */
async function killedAtRandom(latencyMs: number): Promise<number> {
  const subject = await rig(OURS, { iterations: 1000, latencyMs });
  await subject.start();
  await until(() => subject.arrivals[latencyMs > 0 ? 1 : KILLED_AT]);
  await sleep(Math.random() * 1000);
  const { worker_pid } = readService(subject.home)!;
  const killed = performance.now();
  process.kill(worker_pid, 'SIGKILL');
  // A request that the dying worker had already sent is no sign of recovery.
  await until(() => readService(subject.home)?.worker_pid !== worker_pid);
  const sent = subject.arrivals.length;
  const ms = (await until(() => subject.arrivals[sent])) - killed;
  await subject.cli('pause');
  await subject.cli('down');
  return ms;
}

export async function* recovery({ runs }: Options): AsyncGenerator<Row> {
  const workerDeath = async (subject: Rig, { worker_pid }: Service): Promise<number> => {
    const killed = performance.now();
    process.kill(worker_pid, 'SIGKILL');
    return (await nextRequest(subject)) - killed;
  };
  const resume = async (
    subject: Rig,
    { supervisor_pid, server_pid, worker_pid }: Service,
  ): Promise<number> => {
    const pids = [supervisor_pid, server_pid, worker_pid];
    for (const pid of pids) process.kill(pid, 'SIGKILL');
    await until(() => !pids.some(isAlive));
    const { launched } = await subject.cli('resume', '--detach');
    return (await nextRequest(subject)) - launched;
  };
  const pause = async (subject: Rig): Promise<number> => (await subject.cli('pause')).ms;
  yield [
    "Back at work after the worker's death in a model call",
    spread(await samplesOf(runs, () => atRequest(workerDeath))),
  ];
  yield [
    'The same at a random moment, with a model that takes 1 s',
    spread(await samplesOf(runs, () => killedAtRandom(1000))),
  ];
  yield [
    'The same with a model that answers at once',
    spread(await samplesOf(runs, () => killedAtRandom(0))),
  ];
  yield [
    'Back at work from `resume`, after everything was killed',
    spread(await samplesOf(runs, () => atRequest(resume))),
  ];
  yield [
    '`pause` in a model call, from launch to exit',
    spread(await samplesOf(runs, () => atRequest(pause))),
  ];
}
