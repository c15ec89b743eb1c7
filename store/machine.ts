import os from 'node:os';
import path from 'node:path';
import { digest } from './digest';
import { readText, writeText } from './files';
import type { Home } from './home';

const machineFile = (home: Home): string => path.join(home.dir, 'machine');

export function keptMachineName(home: Home): string | null {
  return readText(machineFile(home))?.trim() || null;
}

/** Names this machine and home, and their task queue. It is kept, since a laptop's host name changes with its network. */
export function machineName(home: Home): string {
  const kept = keptMachineName(home);
  if (kept) return kept;
  const name = `${os.hostname()}-${digest(home.dir, 6)}`;
  writeText(machineFile(home), `${name}\n`);
  return name;
}
