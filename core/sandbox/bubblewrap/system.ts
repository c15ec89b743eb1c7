// The operating system's part of what the sandbox sees. Sockets live in /run, /var and /tmp, which are left out.
import fs from 'node:fs';
import path from 'node:path';
import { type Mount, readOnly } from './bubblewrap';

const FOLDERS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/opt', '/sys'],
  ...['/nix/store', '/gnu/store', '/home/linuxbrew/.linuxbrew', '/var/lib/ca-certificates'],
];

let privateToRoot: string[] | undefined;

export function systemMounts(): Mount[] {
  return FOLDERS.flatMap((at): Mount[] => {
    const found = fs.lstatSync(at, { throwIfNoEntry: false });
    if (!found) return [];
    const to = fs.realpathSync.native(at);
    return found.isSymbolicLink() && to.startsWith('/usr/') ? [{ kind: 'link', at, to }] : [readOnly(at)];
  });
}

/** Root owns the password file and the host's keys, so their modes do not keep it out. */
export function systemSecrets(): string[] {
  return process.getuid?.() === 0 ? (privateToRoot ??= notForEveryone('/etc')) : [];
}

function notForEveryone(dir: string): string[] {
  return fs.readdirSync(dir).flatMap((name) => {
    const file = path.join(dir, name);
    const found = fs.lstatSync(file);
    if (found.mode & fs.constants.S_IROTH) return found.isDirectory() ? notForEveryone(file) : [];
    const holdsSomething = found.isDirectory() ? fs.readdirSync(file).length > 0 : found.size > 0;
    return holdsSomething ? [file] : [];
  });
}
