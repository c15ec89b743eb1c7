// The sandbox's first process. It has to listen on the sandbox's loopback before the command starts, which
// bash cannot do and Node takes 40 ms to. Perl takes 2 as long as it loads no module, hence the bare numbers.
import fs from 'node:fs';

/** Holds one Unix socket for each bridged port, named by its number. */
export const SOCKETS_DIR = '/run/tilth';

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

/** Runs `argv` with each of `ports` bridged to its socket, and ends with its exit status. */
export function initArgv(ports: number[], argv: string[]): string[] {
  // The system's own, since one from a version manager starts through a slow shim.
  const perl = fs.existsSync('/usr/bin/perl') ? '/usr/bin/perl' : 'perl';
  return [perl, '-e', INIT, '--', ports.join(','), ...argv];
}
