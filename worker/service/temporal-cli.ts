// Finds or installs the Temporal CLI, which the local service runs as its server.
import fs from 'node:fs';
import path from 'node:path';
import { makePrivateDir } from '../../core/system/files';
import type { Env } from '../../core/system/home';
import { findProgram, type Program } from '../../core/system/programs';

const TEMPORAL: Program = {
  name: 'temporal',
  condaPackage: 'temporalio-cli',
  otherSources: [{ name: "Temporal's download site", install: download }],
  remedy: 'Install the Temporal CLI (https://docs.temporal.io/cli) on your PATH, then run `tilth doctor`.',
};

export function findTemporal(env: Env, say?: (line: string) => void): Promise<string> {
  return findProgram(TEMPORAL, env, say);
}

/** The SDK downloads the CLI only in order to start a server, which also shows that the download works. */
async function download(dir: string): Promise<string> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  makePrivateDir(dir);
  const server = { executable: { type: 'cached-download', downloadDir: dir } } as const;
  await (await TestWorkflowEnvironment.createLocal({ server })).teardown();
  return path.join(dir, fs.readdirSync(dir)[0] ?? 'temporal');
}
