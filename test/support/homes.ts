// Homes for tests. A service takes seconds to start, so each of jest's workers keeps one from file to file.
import fs from 'node:fs';
import path from 'node:path';
import { locateHome } from '../../core/inputs/settings/environment';
import { launchedIds } from '../../core/session/launch';
import { isSessionId } from '../../core/session/record/catalog';
import { readText } from '../../core/system/files';
import { ensureService, readService, stopService, workerReady } from '../../worker/service/control';
import { logFile } from '../../worker/service/files';
import { runCli } from './cli';
import { cleanEnv, onCleanUp, scratchDir } from './scratch';

const homeIn = (dir) => locateHome({ TILTH_HOME: path.join(dir, 'my home') });

/** A home that does not exist yet, and whose service is stopped after the file's tests. */
export function newHome() {
  const home = homeIn(scratchDir());
  onCleanUp(() => stopService(home));
  return home;
}

let shared;

/**
 * A home with no sessions and a running service. A worker of jest runs one file at a time, so the file has it to
 * itself, and may kill or stop the service. A script outside jest gets a new home.
 */
export function sharedHome() {
  const { TEST_RUN_DIR, JEST_WORKER_ID } = process.env;
  return (shared ??= TEST_RUN_DIR ? borrow(path.join(TEST_RUN_DIR, JEST_WORKER_ID)) : newHome());
}

async function borrow(dir) {
  const home = homeIn(dir);
  const reusableMark = path.join(dir, 'reusable');
  if (fs.existsSync(reusableMark)) fs.rmSync(reusableMark);
  else await discard(home);
  await ensureService(home, cleanEnv());
  const lent = setupOf(await workerReady(home));

  onCleanUp(async () => {
    const service = readService(home);
    if (!service || setupOf(service) !== lent) return discard(home);
    await empty(home);
    fs.writeFileSync(reusableMark, '');
  });
  return home;
}

/** A test may have turned the UI on, or started the service again with an environment of its own. */
function setupOf({ supervisor_pid, ui_url }) {
  const started = ['cmdline', 'environ'].map((name) => readText(`/proc/${supervisor_pid}/${name}`));
  return JSON.stringify([ui_url, ...started.map((text) => text ?? supervisor_pid)]);
}

const remove = (file) => fs.rmSync(file, { recursive: true, force: true, maxRetries: 3 });

async function discard(home) {
  await stopService(home);
  remove(home.dir);
}

/** Removes all but the service, once no session is at work. */
async function empty(home) {
  const env = cleanEnv({ TILTH_HOME: home.dir });
  for (const id of launchedIds(home).filter(isSessionId)) await runCli(['pause', id], { cwd: '/', env });
  for (const name of fs.readdirSync(home.dir))
    if (!['service', 'machine'].includes(name)) remove(path.join(home.dir, name));
  fs.truncateSync(logFile(home, 'worker'));
}
