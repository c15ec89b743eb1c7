// Turns a list of what the sandbox may see into bubblewrap's arguments.
import fs from 'node:fs';
import path from 'node:path';
import type { Env } from '../../system/home';
import type { Program } from '../../system/programs';
import { FIRST_INPUT_FD, type Launch } from '../supervisor';

export const BWRAP: Program = {
  name: 'bwrap',
  condaPackage: 'bubblewrap',
  otherSources: [],
  remedy: 'Install bubblewrap (`apt install bubblewrap`, `dnf install bubblewrap`), then run `tilth doctor`.',
};

/** A mount says what is at a path in the sandbox. Where paths nest, the deeper one wins; anything not named is absent. */
export type Mount = { at: string } & (
  | { kind: 'read' | 'write'; from: string }
  | { kind: 'link'; to: string }
  /** `copy` is a file in a scratch folder; `cover` is read-only and stands in for a file of the host. */
  | { kind: 'copy' | 'cover'; text: string }
  /** Both are empty folders. `scratch` is writable, and is gone after the command. */
  | { kind: 'scratch' | 'empty' }
  /** A blocked file cannot be opened. */
  | { kind: 'blocked' }
);

const ISOLATION = ['--unshare-all', '--cap-drop', 'ALL', '--die-with-parent', '--as-pid-1'];

/** This folder of the sandbox holds one Unix socket for each bridged port, named by its number. */
export const SOCKETS_DIR = '/run/tilth';

// The sandbox's first process bridges each port to its socket, runs the command, and ends with its exit status.
// It has to listen before the command starts, which bash cannot do and Node takes 40 ms to. Perl takes 2 ms as
// long as it loads no module, hence the bare numbers.
const INIT = String.raw`
my ($AF_UNIX, $AF_INET, $SOCK_STREAM, $SHUT_WR) = (1, 2, 1, 1);
my @ports = split /,/, shift;
my (%listeners, $watched);
for my $port (@ports) {
  socket($listeners{$port}, $AF_INET, $SOCK_STREAM, 0)
    && bind($listeners{$port}, pack 'S n C4 x8', $AF_INET, $port, 127, 0, 0, 1)
    && listen($listeners{$port}, 1024)
    or die "sandbox: cannot listen on port $port: $!\n";
  vec($watched, fileno $listeners{$port}, 1) = 1;
}

sub spawn { my $pid = fork // die "sandbox: cannot fork: $!\n"; return $pid if $pid; $_[0]->(); exit }

sub copy {
  my ($from, $to) = @_;
  while (sysread $from, my $bytes, 65536) {
    substr $bytes, 0, syswrite($to, $bytes) // last, '' while length $bytes;
    last if length $bytes;
  }
  shutdown $to, $SHUT_WR;
}

sub relay {
  my ($inner, $port) = @_;
  socket(my $outer, $AF_UNIX, $SOCK_STREAM, 0);
  connect($outer, pack 'S Z108', $AF_UNIX, "${SOCKETS_DIR}/$port") or return;
  setsockopt $inner, my $IPPROTO_TCP = 6, my $TCP_NODELAY = 1, 1;
  binmode $_ for $inner, $outer;
  spawn sub { copy $inner, $outer };
  copy $outer, $inner;
}

my $command = spawn sub { setpgrp; exec @ARGV; die "sandbox: cannot run $ARGV[0]: $!\n" };
@ports and spawn sub {
  @SIG{'CHLD', 'PIPE'} = ('IGNORE') x 2;
  while (select my $ready = $watched, undef, undef, undef) {
    for my $port (grep { vec $ready, fileno $listeners{$_}, 1 } @ports) {
      accept(my $inner, $listeners{$port}) or next;
      spawn sub { relay $inner, $port };
    }
  }
};
1 until wait == $command;
exit($? & 127 ? 128 + ($? & 127) : $? >> 8);
`;

export const readOnly = (at: string): Mount => ({ kind: 'read', at, from: at });

/** Returns the mount that decides what is at `file`. */
export function mountOver(mounts: Mount[], file: string): Mount | undefined {
  return outermostFirst(mounts.filter(({ at }) => holds(at, file))).at(-1);
}

/** Tells whether `file` is within `dir`. Both must be normalised, which keeps the hundreds of calls per command cheap. */
export function holds(dir: string, file: string): boolean {
  return file === dir || file.startsWith(dir === '/' ? dir : `${dir}/`);
}

/** Returns the launch that runs `inner` in bubblewrap, with each of `ports` bridged to its socket. */
export function bwrapLaunch(
  program: string,
  inner: Launch,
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
      case 'blocked':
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
  // The system's own perl is preferred, since one from a version manager starts through a slow shim.
  const perl = fs.existsSync('/usr/bin/perl') ? '/usr/bin/perl' : 'perl';
  const argv = [
    program,
    ...ISOLATION,
    ...options,
    '--',
    perl,
    '-e',
    INIT,
    '--',
    ports.join(','),
    ...inner.argv,
  ];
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
