// The server cannot start on a database that is half made or damaged. Every session can be rebuilt from its
// record, so such a database is put aside for a new one.
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateDir } from '../../core/system/files';
import type { Home } from '../../core/system/home';
import { attempt, lastLines, log, serviceFile } from './files';

const DAMAGE = /file is not a database|database disk image is malformed|no such table/;

const dataDir = (home: Home): string => serviceFile(home, 'data');
const soundMark = (home: Home): string => path.join(dataDir(home), 'sound');
/** There once the database's namespace has had its retention raised. */
export const retentionMark = (home: Home): string => path.join(dataDir(home), 'retained');

/** The file to start the server on. */
export function prepareDatabase(home: Home): string {
  const dir = dataDir(home);
  const file = path.join(dir, 'temporal.db');
  if (fs.existsSync(dir) && !(fs.existsSync(file) && fs.existsSync(soundMark(home)))) {
    log(home, `Moving an unusable database to ${dir}.old`);
    fs.rmSync(`${dir}.old`, { recursive: true, force: true });
    fs.renameSync(dir, `${dir}.old`);
  }
  makePrivateDir(dir);
  return file;
}

/** Call once a server has started on it. */
export function markSound(home: Home): void {
  attempt(() => fs.writeFileSync(soundMark(home), ''));
}

/** Call once a server has failed to start on it. */
export function checkForDamage(home: Home): void {
  attempt(() => {
    if (DAMAGE.test(lastLines(home, 'server').at(-1) ?? '')) fs.rmSync(soundMark(home));
  });
}
