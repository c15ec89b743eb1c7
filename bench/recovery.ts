// How long work stands still: from a kill in the middle of a model call to the next request.
import { gate } from '../test/support/script';
import { isAlive, until } from '../test/support/scratch';
import { readService, type Service } from '../worker/service/control';
import { medianOf, type Options, type Row, time } from './measure';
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
  yield ["Back at work after the worker's death", time(await medianOf(runs, () => atRequest(workerDeath)))];
  yield [
    'Back at work from `resume`, after everything was killed',
    time(await medianOf(runs, () => atRequest(resume))),
  ];
  yield ['`pause` in a model call, from launch to exit', time(await medianOf(runs, () => atRequest(pause)))];
}
