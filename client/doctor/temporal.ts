import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { clusterAddress } from '../../core/inputs/settings/environment';
import { messageOf, TilthError } from '../../core/system/errors';
import type { Env, Home } from '../../core/system/home';
import { connect } from '../../worker/connection';
import { ensureService, readService, stopService, workerReady } from '../../worker/service/control';
import { findTemporal } from '../../worker/service/temporal-cli';
import { examine, type Finding } from './finding';

const ANSWER_MS = 10_000;
/** Ends a trial service that an interrupted `doctor` left behind. */
const TRIAL_IDLE_MS = 60_000;

export function checkTemporal(home: Home, env: Env, say: (line: string) => void): Promise<Finding> {
  return examine('temporal', async () => {
    const cluster = clusterAddress(env);
    if (cluster) {
      return { summary: `The cluster at ${cluster} serves the namespace ${await askCluster(home, env)}.` };
    }
    if (readService(home)) {
      return { summary: `The local service is running at ${(await workerReady(home)).address}.` };
    }
    const program = await findTemporal(env, say);
    await tryService(env, program);
    return { summary: `The local service can start, with ${program}.` };
  });
}

async function askCluster(home: Home, env: Env): Promise<string> {
  const client = await connect(home, env);
  const { namespace } = client.options;
  try {
    await client.withDeadline(Date.now() + ANSWER_MS, () =>
      client.workflowService.describeNamespace({ namespace }),
    );
    return namespace;
  } catch (error) {
    throw new TilthError(`The cluster answers, but not for the namespace ${namespace}.`, {
      details: [messageOf(error)],
      hint: 'Create that namespace, or mend TEMPORAL_NAMESPACE or TEMPORAL_API_KEY.',
    });
  } finally {
    await client.connection.close();
  }
}

/** In a home of its own: the user's service would go on with their sessions, and spend their money. */
async function tryService(env: Env, program: string): Promise<void> {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'tilth-doctor-'));
  const home = { dir, sessionsDir: path.join(dir, 'sessions'), envFile: path.join(dir, '.env') };
  try {
    await ensureService(home, env, { idleMs: TRIAL_IDLE_MS });
    await workerReady(home);
  } catch (error) {
    // Its own hint names a log that is about to go.
    throw new TilthError(messageOf(error), {
      details: error instanceof TilthError ? error.details : [],
      hint: `If it is the server, replace ${program} with a current Temporal CLI (https://docs.temporal.io/cli); else install Tilth again.`,
    });
  } finally {
    await stopService(home);
    fs.rmSync(dir, { recursive: true, force: true });
  }
}
