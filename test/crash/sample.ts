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
