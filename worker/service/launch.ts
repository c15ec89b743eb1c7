import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { TilthError } from '../../core/system/errors';
import type { Env, Home } from '../../core/system/home';
import { packageFile } from '../../core/system/package';
import { lastLines, logFile } from './files';
import { readState } from './state';
import type { SupervisorOptions } from './supervisor';

export const POLL_MS = 5;
export const START_TIMEOUT_MS = 60_000;

/** The service outlives the shell that started it and serves others, so it takes no keys from this one. */
const INHERITED = [
  ...['PATH', 'HOME', 'USER', 'LOGNAME', 'LANG', 'LC_ALL', 'TZ', 'XDG_CACHE_HOME'],
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR'],
];

function serviceEnv(home: Home, env: Env): Env {
  return {
    ...Object.fromEntries(INHERITED.map((name) => [name, env[name]])),
    TILTH_HOME: home.dir,
    TILTH_SESSIONS_DIR: home.sessionsDir,
    TILTH_ENV_FILE: home.envFile,
    // Under its own name, Node would parse the file at the supervisor's start too.
    WORKER_CA_CERTS: env.NODE_EXTRA_CA_CERTS,
  };
}

/** Starts a detached supervisor, and returns once it has published its state or has been killed. */
export async function launchSupervisor(options: SupervisorOptions, env: Env): Promise<void> {
  const { home } = options;
  const child = spawn(
    process.execPath,
    [packageFile('dist/worker/service/main.js'), JSON.stringify(options)],
    {
      cwd: '/',
      env: serviceEnv(home, env),
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
    },
  );
  let complaint = '';
  let ended = false;
  child.stderr.on('data', (chunk) => (complaint += chunk));
  child.on('error', (error) => (complaint += error.message)).on('close', () => (ended = true));

  const deadline = performance.now() + START_TIMEOUT_MS;
  try {
    while (!readState(home) && child.signalCode !== 'SIGKILL') {
      if (ended || performance.now() > deadline) {
        child.kill();
        throw new TilthError('The local service could not start.', {
          kind: 'fault',
          details: complaint ? complaint.trim().split('\n') : lastLines(home, 'supervisor'),
          hint: `Check that the disk has room, see ${logFile(home, 'supervisor')}, and run \`tilth doctor\`.`,
        });
      }
      await sleep(POLL_MS);
    }
  } finally {
    child.stderr.destroy();
    child.unref();
  }
}
