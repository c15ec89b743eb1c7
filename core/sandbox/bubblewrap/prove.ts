import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { messageOf, TilthError } from '../../system/errors';
import { readText } from '../../system/files';
import type { Env } from '../../system/home';
import { findProgram } from '../../system/programs';
import { bubblewrap, type Mount, readOnly } from './bubblewrap';
import { systemMounts } from './system';

const WITHOUT = 'To run commands unconfined instead, pass --no-sandbox.';
const PROBE = 'echo >"$1/allowed"; echo >"$2/denied"';
const TIMEOUT_MS = 20_000;

/** Runs a real command in the sandbox, and sees one of its writes land and another refused. */
export async function proveSandbox(env: Env, say?: (line: string) => void): Promise<void> {
  const program = await findBubblewrap(env, say);
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'tilth-proof-')));
  try {
    const open = path.join(dir, 'open');
    fs.mkdirSync(open);
    const mounts: Mount[] = [...systemMounts(), readOnly(dir), { kind: 'write', at: open, from: open }];
    const probe = {
      argv: ['bash', '--norc', '-c', PROBE, 'probe', open, dir],
      env: { PATH: env.PATH },
      cwd: open,
    };
    const launch = bubblewrap(program, probe, { mounts, ports: [1024] });
    const { stderr, error } = spawnSync(program, launch.argv.slice(1), {
      env: launch.env,
      cwd: launch.cwd,
      encoding: 'utf8',
      timeout: TIMEOUT_MS,
    });
    if (!fs.existsSync(path.join(open, 'allowed')))
      throw diagnose(error?.message ?? stderr.trim(), thisMachine());
    if (fs.existsSync(path.join(dir, 'denied'))) {
      throw new TilthError(
        `The sandbox does not confine: ${program} let a command write to a read-only folder.`,
        {
          hint: `Install your system's bubblewrap package. ${WITHOUT}`,
        },
      );
    }
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}

async function findBubblewrap(env: Env, say?: (line: string) => void): Promise<string> {
  if (process.platform !== 'linux') {
    throw new TilthError('The sandbox needs Linux.', {
      hint: `Run Tilth in a Linux virtual machine. ${WITHOUT}`,
    });
  }
  try {
    return await findProgram('bwrap', env, say);
  } catch (error) {
    throw new TilthError('The sandbox cannot start: bubblewrap is not installed.', {
      details: [messageOf(error)],
      hint: `Install it, for example with \`sudo apt install bubblewrap\`. ${WITHOUT}`,
    });
  }
}

interface Machine {
  appArmorRestricts: boolean;
  inContainer: boolean;
}

function thisMachine(): Machine {
  return {
    appArmorRestricts: readText('/proc/sys/kernel/apparmor_restrict_unprivileged_userns')?.trim() === '1',
    inContainer: ['/.dockerenv', '/run/.containerenv', '/run/secrets/kubernetes.io'].some(fs.existsSync),
  };
}

/** Names the cause and the remedy, given what bubblewrap said. */
export function diagnose(complaint: string, { appArmorRestricts, inContainer }: Machine): TilthError {
  const failure = (cause: string, remedy: string): TilthError =>
    new TilthError(`The sandbox cannot start: ${cause}.`, {
      details: complaint.split('\n').filter((line) => line !== ''),
      hint: `${remedy}. ${WITHOUT}`,
    });
  if (/execvp \S*perl/.test(complaint)) {
    return failure('perl is not installed', "Install your system's perl package");
  }
  if (!/namespace|permi(tted|ssion)|uid map/i.test(complaint)) {
    return failure('bubblewrap failed', "Install your system's bubblewrap package, then run `tilth doctor`");
  }
  if (inContainer) {
    return failure(
      'this is an unprivileged container, which may not create namespaces',
      'Start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`',
    );
  }
  if (appArmorRestricts) {
    return failure(
      'AppArmor keeps bubblewrap from creating user namespaces, as on Ubuntu 24.04',
      'Run `sudo apt install bubblewrap apparmor-profiles`, then `sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo systemctl reload apparmor`',
    );
  }
  return failure(
    'this system does not let you create user namespaces',
    'Run `sudo sysctl user.max_user_namespaces=15000`, and on Debian also `sudo sysctl kernel.unprivileged_userns_clone=1`',
  );
}
