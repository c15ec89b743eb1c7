// `npm test` makes a seeded sample of the kills in this folder. `npm run test:crash` sets ALL_KILLS, and makes them all.
import fc from 'fast-check';

export const ALL_KILLS = Boolean(process.env.ALL_KILLS);

const { KILL_SEED = '1' } = process.env;
if (!/^\d+$/.test(KILL_SEED)) throw new Error(`KILL_SEED takes a whole number, not "${KILL_SEED}".`);
export const SEED = Number(KILL_SEED);

/** Up to `size` of the kills, in their order, or all of them under ALL_KILLS. */
export function sample(kills, size) {
  if (ALL_KILLS || kills.length <= size) return kills;
  const choice = fc.subarray(kills, { minLength: size, maxLength: size });
  return fc.sample(fc.noBias(choice), { seed: SEED, numRuns: 1 })[0];
}

/**
 * Stands in for jest's `test` in a file whose every test makes a kill. It keeps one test in `period`, so that as many
 * seeds in a row cover the file. Under ALL_KILLS it keeps them all.
 */
export function sampledTest(period) {
  let turn = SEED;
  const isKept = () => ALL_KILLS || turn++ % period === 0;
  const sampled = (...args) => isKept() && test(...args);
  sampled.each = (rows) => (name, run) => rows.forEach((row) => isKept() && test.each([row])(name, run));
  return sampled;
}

/** Stands in for jest's `test` where a test outside this folder makes a kill. It runs only under ALL_KILLS. */
export const killTest = ALL_KILLS ? globalThis.test : Object.assign(() => {}, { each: () => () => {} });
