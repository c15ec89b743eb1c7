// The test's side of mortal-worker.js.
import fs from 'node:fs';
import path from 'node:path';
import { writeJson, writeText } from '../../core/system/files';
import { packageFile } from '../../core/system/package';
import { ensureService, workerReady } from '../../worker/service/control';
import { cleanEnv } from '../support/scratch';

/**
 * Starts the service of `home` with a worker that can be told where to die. The supervisor brings it back.
 * A point is a moment, a step and an effect, as in `after T-001 1/2 land: git update-ref -- refs/heads/session/ID SHA`.
 */
export async function startMortal(home) {
  const journalFile = path.join(home.dir, 'mortal.jsonl');
  const control = (orders) => writeJson(path.join(home.dir, 'mortal.json'), orders);
  const mortal = {
    home,
    /** Starts a new journal, and lets the worker live. */
    spare() {
      control({ match: null });
      writeText(journalFile, '');
    },
    /**
     * Starts a new journal, and has the worker die once at each point that matches, those of its recovery too.
     * With a `company` of sessions, each is held at a point of its own until one kill serves them all.
     */
    dieAt(match, { company = 1 } = {}) {
      mortal.spare();
      control({ match: match.source, company });
    },
    /** `{ point, fatal, session, pid }` for each point that was reached. */
    journal: () =>
      fs
        .readFileSync(journalFile, 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    reached: () => [...new Set(mortal.journal().map(({ point }) => point))],
    deaths: () => mortal.journal().flatMap(({ point, fatal }) => (fatal ? [point] : [])),
  };
  mortal.spare();
  await ensureService(home, cleanEnv(), { workerEntry: packageFile('test/crash/mortal-worker.js') });
  await workerReady(home);
  return mortal;
}
