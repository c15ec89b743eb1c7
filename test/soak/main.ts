import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { cleanUp } from '../support/scratch';
import { soak } from './soak';

function wholeNumber(name, text) {
  if (/^\d+$/.test(text)) return Number(text);
  throw new Error(`--${name} takes a whole number, not "${text}".`);
}

async function main() {
  const options = {
    kills: { type: 'string', default: '200' },
    seed: { type: 'string', default: String(randomInt(1e6)) },
  } as const;
  const { values } = parseArgs({ options });
  const [kills, seed] = [wholeNumber('kills', values.kills), wholeNumber('seed', values.seed)];
  console.log(`npm run soak -- --kills ${kills} --seed ${seed}`);
  const figures = await soak({ kills, seed, say: console.log });
  console.log();
  for (const [name, figure] of Object.entries(figures)) console.log(`${String(figure).padStart(6)}  ${name}`);
}

for (const signal of ['SIGINT', 'SIGTERM'])
  process.on(signal, () => void cleanUp().then(() => process.exit(130)));

void main()
  .catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  })
  .then(cleanUp)
  .then(() => process.exit());
