import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { findProgram } from '../../system/programs';
import type { CommandSpec, Confinement } from '../model';
import type { Launch } from '../supervisor';
import { bubblewrap, clearMountPoints } from './bubblewrap';
import { explainRefusals } from './explain';
import { openGateway } from './gateway';
import { SOCKETS_DIR } from './init';
import { layOut } from './layout';
import { makeCache, toolEnv } from './tool-settings';

export interface Sandbox {
  launch: Launch;
  /** What was refused, once the command has ended. */
  denials(failed: boolean): string[];
  close(): void;
}

/** Prepares the sandbox for one command. `runDir` lasts as long as the command, which can read it. */
export async function openSandbox(
  inner: Launch,
  spec: CommandSpec,
  given: Confinement,
  runDir: string,
): Promise<Sandbox> {
  const program = await findProgram('bwrap', spec.env);
  makeCache(given.cacheDir);
  const confinement = { ...given, cacheDir: fs.realpathSync(given.cacheDir) };
  const home = homeOf(spec);
  const mounts = layOut(spec, confinement, home);
  mounts.push({ kind: 'read', at: SOCKETS_DIR, from: runDir });
  clearMountPoints(mounts, { at: '/tmp', from: spec.tempDir });

  const gateway = await openGateway(runDir, confinement, spec.env);
  const tools = toolEnv({ home, cacheDir: confinement.cacheDir, mounts }, inner.env.PATH);
  const envInside = { ...tools, ...gateway.env, TMPDIR: '/tmp' };
  const cwd = fs.realpathSync(spec.cwd);
  return {
    launch: bubblewrap(program, { ...inner, cwd }, { mounts, ports: gateway.ports, envInside }),
    denials: (failed) => [
      ...gateway.denials,
      ...explainRefusals(spec.outputFile, { mounts, bridged: gateway.ports, failed }),
    ],
    close: gateway.close,
  };
}

function homeOf({ env }: CommandSpec): string {
  const home = path.resolve(env.HOME || os.userInfo().homedir);
  // A container's user often has one of these, and neither can be replaced by an empty folder.
  return home === '/' || home === '/tmp' ? '/home/sandbox' : home;
}
