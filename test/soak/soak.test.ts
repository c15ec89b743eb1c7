import { SEED } from '../crash/sample';
import { soak } from './soak';

const KILLS = 20;

test('a short soak', async () => {
  expect(await soak({ kills: KILLS, seed: SEED })).toMatchObject({ kills: KILLS });
}, 900_000);
