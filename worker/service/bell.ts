// How a command has the local worker wake a workflow for it. Loading Temporal's SDK would take it longer than all else.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makePrivateDir } from '../../core/system/files';
import type { Home } from '../../core/system/home';
import { POLL_MS } from './launch';
import { serviceFile } from './layout';
import { attempt } from './logs';

/** For a ring that could not be answered, and for a system that has no file watches left. */
const LOOK_AGAIN_MS = 250;

const bellDir = (home: Home): string => serviceFile(home, 'bell');

/** Resolves once the workflow has been woken, or when it is no longer `worthWaiting`. The ring stands until answered. */
export async function ring(home: Home, workflowId: string, worthWaiting: () => boolean): Promise<void> {
  const file = path.join(bellDir(home), `${workflowId}.${process.pid}`);
  makePrivateDir(bellDir(home));
  fs.writeFileSync(file, '');
  while (fs.existsSync(file) && worthWaiting()) await sleep(POLL_MS * 2);
}

export function answerBell(home: Home, wake: (workflowId: string) => Promise<void>): void {
  const dir = bellDir(home);
  const answering = new Set<string>();
  const answer = async (name: string): Promise<void> => {
    await wake(path.parse(name).name);
    fs.rmSync(path.join(dir, name), { force: true });
  };
  const look = (): void => {
    for (const name of fs.existsSync(dir) ? fs.readdirSync(dir) : []) {
      if (answering.has(name)) continue;
      answering.add(name);
      void Promise.allSettled([answer(name)]).then(() => answering.delete(name));
    }
  };
  makePrivateDir(dir);
  attempt(() => fs.watch(dir, { persistent: false }, look));
  setInterval(look, LOOK_AGAIN_MS).unref();
  look();
}
