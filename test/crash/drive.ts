// Seeing a scenario's session to its end, as its user would.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchedAt } from '../../core/session/launch';
import { sessionIds } from '../../core/session/record/catalog';
import { SessionRecord } from '../../core/session/record/session-record';
import { readText } from '../../core/system/files';
import { until } from '../support/scratch';

/** Finds the world's session without its CLI, which may not live to name it. */
export function findSession(world) {
  const { sessionsDir } = world.home;
  const isOurs = (id) => readText(path.join(sessionsDir, id, 'events.jsonl'))?.includes(world.repo);
  return (world.id ??= sessionIds(world.home).findLast(isOurs));
}

/** Waits for as long as the record grows, and gives the reason of the stop. */
async function nextStop(world) {
  const record = new SessionRecord(world.file());
  const size = () => fs.statSync(record.paths.events).size;
  while (!record.state.stop) {
    const before = size();
    record.refresh();
    if (!record.state.stop) await until(() => size() !== before, `session ${world.id} to go on`);
    await sleep(50);
  }
  return record.state.stop;
}

/** Answers each stop that the scenario expects, until the session is done and its worker has let go of it. */
export async function seeThrough(world) {
  await until(() => findSession(world));
  for (let stop = await nextStop(world); stop.reason !== 'all_done'; stop = await nextStop(world)) {
    const commands = world.answers?.[stop.reason];
    if (!commands) throw new Error(`Session ${world.id} stopped with ${stop.reason}: ${stop.detail}`);
    for (const [command, ...flags] of commands) {
      const { code, stderr } = await world.tilth(command, world.id, ...flags);
      if (code !== 0) throw new Error(`tilth ${command} exited with ${code}: ${stderr}`);
    }
  }
  await until(() => !launchedAt(world.home, world.id), `the keys of session ${world.id} to be forgotten`);
  return world;
}

export async function runThrough(world) {
  const [{ code, stderr }] = await Promise.all([world.tilth('start', world.feature), seeThrough(world)]);
  if (code !== 0) throw new Error(`tilth start exited with ${code}: ${stderr}`);
  return world;
}
