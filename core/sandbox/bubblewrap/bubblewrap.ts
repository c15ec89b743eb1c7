// Turns a list of what the sandbox may see into bubblewrap's arguments.
import fs from 'node:fs';
import path from 'node:path';
import type { Env } from '../../system/home';
import { FIRST_INPUT_FD, type Launch } from '../supervisor';
import { initArgv } from './init';

/** What is at a path in the sandbox. Where paths nest, the deeper one wins; anything not named is absent. */
export type Mount = { at: string } & (
  | { kind: 'read' | 'write'; from: string }
  | { kind: 'link'; to: string }
  /** `copy` is a file in a scratch folder; `cover` is read-only and stands in for a file of the host. */
  | { kind: 'copy' | 'cover'; text: string }
  /** Empty folders. `scratch` is writable, and ends with the command. */
  | { kind: 'scratch' | 'empty' }
  /** A file that cannot be opened. */
  | { kind: 'shut' }
);

const ISOLATION = ['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--as-pid-1'];

export function readOnly(at: string): Mount {
  return { kind: 'read', at, from: at };
}

/** The mount that decides what is at `file`. */
export function mountOver(mounts: Mount[], file: string): Mount | undefined {
  return outermostFirst(mounts.filter(({ at }) => holds(at, file))).at(-1);
}

/** For normalised paths, and cheap enough for the hundreds of comparisons that precede every command. */
export function holds(dir: string, file: string): boolean {
  return file === dir || file.startsWith(dir === '/' ? dir : `${dir}/`);
}

export function bubblewrap(
  program: string,
  inner: Pick<Launch, 'argv' | 'env' | 'cwd'>,
  { mounts, ports, envInside = {} }: { mounts: Mount[]; ports: number[]; envInside?: Env },
): Launch {
  const inputs: string[] = [];
  const input = (text: string): string => String(FIRST_INPUT_FD + inputs.push(text) - 1);
  const argumentsOf = (mount: Mount): string[] => {
    switch (mount.kind) {
      case 'read':
        return ['--ro-bind', mount.from, mount.at];
      case 'write':
        return ['--bind', mount.from, mount.at];
      case 'link':
        return ['--symlink', mount.to, mount.at];
      case 'copy':
        return ['--file', input(mount.text), mount.at];
      case 'cover':
        return ['--ro-bind-data', input(mount.text), mount.at];
      case 'shut':
        return ['--ro-bind', '/dev/null', mount.at];
      case 'scratch':
      case 'empty':
        return ['--tmpfs', mount.at];
    }
  };
  const sealed = [...mounts.filter(({ kind }) => kind === 'empty').map(({ at }) => at), '/'];
  const options = [
    ...['--proc', '/proc', '--dev', '/dev'],
    ...outermostFirst(mounts).flatMap(argumentsOf),
    ...sealed.flatMap((at) => ['--remount-ro', at]),
    ...['--chdir', inner.cwd],
    // Perl would otherwise start every command's output with a warning where the user's locale is not installed.
    ...Object.entries({ ...envInside, PERL_BADLANG: '0' }).flatMap(setVariable),
  ];
  const argv = [program, ...ISOLATION, ...options, '--', ...initArgv(ports, inner.argv)];
  // bubblewrap itself is not confined. Started in the worktree, with an empty or relative entry in
  // LD_LIBRARY_PATH, it would load libraries that a command had put there.
  return { argv, env: inner.env, cwd: '/', inputs, endsItsChildren: true };
}

/**
 * bubblewrap creates mount points with the user's full rights, and follows links as it does. So where they
 * lie in a folder that earlier commands could write, whatever stands in their way is removed.
 */
export function clearMountPoints(mounts: Mount[], folder: { at: string; from: string }): void {
  for (const { at } of mounts.filter((mount) => mount.at.startsWith(`${folder.at}/`))) {
    let file = folder.from;
    for (const name of path.relative(folder.at, at).split(path.sep)) {
      file = path.join(file, name);
      const found = fs.lstatSync(file, { throwIfNoEntry: false });
      if (found?.isDirectory()) continue;
      if (found) fs.unlinkSync(file);
      break;
    }
  }
}

function setVariable([name, value]: [string, string | undefined]): string[] {
  return value === undefined ? ['--unsetenv', name] : ['--setenv', name, value];
}

function outermostFirst(mounts: Mount[]): Mount[] {
  return mounts.toSorted((a, b) => a.at.length - b.at.length);
}
