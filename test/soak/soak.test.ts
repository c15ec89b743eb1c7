import { soak } from './soak';

const KILLS = 20;

test('a short soak', async () => {
  expect(await soak({ kills: KILLS, seed: 1 })).toMatchObject({ kills: KILLS });
}, 900_000);
