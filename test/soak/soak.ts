// Runs sessions on the product's own service, kills its processes at random, and compares each ending with an undisturbed run.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { readText } from '../../core/system/files';
import { ensureService } from '../../worker/service/control';
import { logFile } from '../../worker/service/files';
import { livePid, signal } from '../../worker/service/processes';
import { findSession, runThrough, seeThrough } from '../crash/drive';
import { assertSameEnd, extrasOf } from '../crash/outcome';
import { parallel, reference } from '../crash/scenarios';
import { newHome } from '../support/world';

const SCENARIOS = [reference, parallel];
const PARTS = ['worker', 'server', 'supervisor', 'client'];

/** A kill comes so many appends after the last, and so long after that. With none, it falls within the recovery. */
const Kill = fc.record({
  victims: fc.oneof(
    { weight: 4, arbitrary: fc.constant(['worker']) },
    { weight: 3, arbitrary: fc.constantFrom(...PARTS.slice(1)).map((part) => [part]) },
    { weight: 3, arbitrary: fc.subarray(PARTS, { minLength: 2 }) },
  ),
  appends: fc.integer({ min: 0, max: 8 }),
  delay: fc.integer({ min: 0, max: 100 }).map((percent) => percent / 100),
});
const WITHIN_A_STEP_MS = 40;
const WITHIN_A_RECOVERY_MS = 1500;
const STUCK_MS = 120_000;

const logSize = (world) => (findSession(world) ? fs.statSync(world.file('events.jsonl')).size : 0);
const isDone = (world) => world.id && world.events('stop').at(-1)?.reason === 'all_done';

/** Someone who types the next command whenever their terminal comes back, until the session is done. */
function awaitJob(world) {
  const user = { client: null, finished: false };
  const type = async (...args) => {
    user.client = world.spawn(...args);
    const ending = await user.client.ended;
    // No code means that it was killed.
    if (![null, 0, 4].includes(ending.code))
      throw new Error(`tilth ${args[0]} exited with ${ending.code}: ${ending.stderr}`);
    return ending;
  };
  const work = async () => {
    while (!findSession(world)) await type('run', world.feature);
    while (!isDone(world)) {
      const { stdout } = await world.tilth('status', world.id, '--json');
      const { state, stop, stop_detail, next } = JSON.parse(stdout);
      if (state === 'stopped' && stop !== 'setup') throw new Error(`It stopped with ${stop}: ${stop_detail}`);
      if (state === 'done') break;
      // Without a supervisor, the next kill of the worker would go unanswered, so a resume brings one back.
      const command = state === 'running' && !world.service() ? `tilth resume ${world.id}` : next;
      await type(...command.split(' ').slice(1));
    }
  };
  user.done = work().finally(() => (user.finished = true));
  user.done.catch(() => undefined);
  return user;
}

/** Resolves once the log has grown `times` times, or the user has finished. */
async function afterAppends(world, user, times) {
  for (let left = times, size = logSize(world), since = Date.now(); left > 0 && !user.finished;) {
    await sleep(5);
    if (logSize(world) !== size) [left, size, since] = [left - 1, logSize(world), Date.now()];
    if (Date.now() - since > STUCK_MS) throw new Error(`Session ${world.id} does not go on.`);
  }
}

/** Gives those of the victims that were alive. */
function kill(world, { client }, victims) {
  return victims.filter((part) => {
    if (part === 'client') return client.child.kill('SIGKILL');
    const pid = livePid(world.home, part);
    if (pid) signal(pid, 'SIGKILL');
    return pid;
  });
}

const workersBegun = (home) => readText(logFile(home, 'supervisor')).match(/The worker started/g).length;

export async function soak({ kills, seed, say = () => {} }) {
  const began = Date.now();
  const home = newHome();
  const undisturbed = [];
  for (const scenario of SCENARIOS) undisturbed.push(await runThrough(await scenario(home)));

  // Some to spare, for those whose victims are dead already.
  const plan = fc.sample(fc.noBias(Kill), { seed, numRuns: kills * 3 });
  const figures = {};
  const add = (name, count = 1) => (figures[name] = (figures[name] ?? 0) + count);
  add('kills', 0);
  for (const part of PARTS) add(`${part}s killed`, 0);

  for (let round = 0; figures.kills < kills; round++) {
    const [scenario, expected] = [SCENARIOS, undisturbed].map((list) => list[round % SCENARIOS.length]);
    const world = await scenario(home);
    const workersBefore = workersBegun(home);
    const user = awaitJob(world);
    const struck = [];
    while (figures.kills < kills) {
      const { victims, appends, delay } = plan.shift();
      await afterAppends(world, user, appends);
      await sleep(delay * (appends > 0 ? WITHIN_A_STEP_MS : WITHIN_A_RECOVERY_MS));
      if (user.finished || isDone(world)) break;
      const dead = kill(world, user, victims);
      if (dead.length === 0) continue;
      struck.push(dead.join('+'));
      add('kills');
      for (const part of dead) add(`${part}s killed`);
    }
    await afterAppends(world, user, Infinity);
    await user.done;
    // The last kill may have come between the session's end and the files that are derived from it.
    await ensureService(home, world.env);
    await seeThrough(world);
    say(`${scenario.name} ${world.id}: ${struck.join(', ')}`);

    const lanes = scenario === parallel ? 3 : 1;
    assertSameEnd(world, expected, lanes * (workersBegun(home) - workersBefore));
    const { redone, repeated } = extrasOf(world, expected);
    add(`sessions that ended as an undisturbed one (${scenario.name})`);
    add('model requests', world.requests.length);
    add('of them repeated, having been in flight when a worker ended', repeated);
    add('commands interrupted, and made again by the model', redone);
    add('setup steps cut, and retried by the user', world.events('setup_settled').length);
  }
  return { ...figures, seconds: Math.round((Date.now() - began) / 1000) };
}
