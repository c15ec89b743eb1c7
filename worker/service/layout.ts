import path from 'node:path';
import type { Home } from '../../core/system/home';

export const ROLES = ['supervisor', 'server', 'worker'] as const;
export type Role = (typeof ROLES)[number];

export function serviceFile(home: Home, name: string): string {
  return path.join(home.dir, 'service', name);
}

export const stateFile = (home: Home): string => serviceFile(home, 'service.json');

/** Held by whoever starts or stops the service. Its modification time is when a command last needed it. */
export const controlLockFile = (home: Home): string => serviceFile(home, 'control.lock');
