// Kills the worker just before and just after each effect of a scenario, and compares every ending.
import { runThrough } from './drive';
import { assertSameEnd } from './outcome';
import { ALL_KILLS, sample } from './sample';

export const SWEEP_TIMEOUT_MS = 30 * 60_000;

/** A worker takes a second to start, so this many sessions share each death, each at a point of its own. */
const COMPANY = 12;
const SAMPLE = { points: 4, company: 2 };

const exactly = (points) =>
  new RegExp(`^(${points.map((point) => point.replace(/\W/g, '\\$&')).join('|')})$`);

/** How many of the session's model calls had been sent, and were not yet in the record, when a worker died. */
function callsCut(journal, id) {
  const lastOfLane = new Map();
  for (const entry of journal.filter(({ session }) => session === id))
    lastOfLane.set(`${entry.pid} ${entry.point.split(' ')[1]}`, entry);
  const inFlight = ({ point, fatal }) =>
    /^after .*: model call|^before .*: append model_(call|fault)/.test(point) ||
    (!fatal && /^before .*: model call/.test(point));
  return [...lastOfLane.values()].filter(inFlight).length;
}

async function wave(mortal, scenario, undisturbed, match, size) {
  const worlds = await Promise.all(Array.from({ length: size }, () => scenario(mortal.home)));
  mortal.dieAt(match, { company: size });
  await Promise.all(worlds.map(runThrough));
  const journal = mortal.journal();
  for (const world of worlds) {
    try {
      assertSameEnd(world, undisturbed, callsCut(journal, world.id));
    } catch (error) {
      const deaths = journal.filter(({ fatal, session }) => fatal && session === world.id);
      error.message += `\nThe session died at:\n${deaths.map(({ point }) => point).join('\n')}`;
      throw new Error(error.message);
    }
  }
  return { worlds, deaths: mortal.deaths() };
}

/**
 * Aims at every point that matches, or in `npm test` at a sample of them. Gives the undisturbed world, its points
 * that match, those that were aimed at and that no kill met, and the worlds that were killed.
 */
export async function sweep(mortal, scenario, match = /./, company = COMPANY) {
  mortal.spare();
  const undisturbed = await runThrough(await scenario(mortal.home));
  const ofSession = mortal.journal().filter(({ session }) => session === undisturbed.id);
  const points = [...new Set(ofSession.map(({ point }) => point))].filter((point) => match.test(point));

  // A full sweep's first wave also dies within its recoveries. A recovery can pass a point by, so later waves go back for it.
  const killed = [];
  // Sorted, since lanes reach their points in another order each time.
  let missed = sample(points.toSorted(), SAMPLE.points);
  const andInRecovery = new RegExp(`${exactly(points).source}|^(?!.* #\\d+$).*(${match.source})`);
  let [aim, size] = ALL_KILLS ? [andInRecovery, company] : [exactly(missed), SAMPLE.company];
  while (missed.length > 0) {
    const { worlds, deaths } = await wave(mortal, scenario, undisturbed, aim, size);
    killed.push(...worlds);
    if (!missed.some((point) => deaths.includes(point))) break;
    missed = missed.filter((point) => !deaths.includes(point));
    [aim, size] = [exactly(missed), Math.min(missed.length, company)];
  }
  mortal.spare();
  return { undisturbed, points, missed, killed };
}
