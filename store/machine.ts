import os from 'node:os';
import path from 'node:path';
import { digest } from './digest';
import { readText, writeText } from './files';
import type { Home } from './home';

/** Names this machine and home, and their task queue. It is kept, since a laptop's host name changes with its network. */
export function machineName(home: Home): string {
  const file = path.join(home.dir, 'machine');
  const kept = readText(file)?.trim();
  if (kept) return kept;
  const name = `${os.hostname()}-${digest(home.dir, 6)}`;
  writeText(file, `${name}\n`);
  return name;
}
