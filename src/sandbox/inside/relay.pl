# Connects a sandbox that has a loopback of its own to nanobot's proxy outside. network/relay.ts is the other side.
# The arguments are the port to listen on, the proxy's Unix socket, Linux's number for prctl, and the program to run.
#
# Each connection to the proxy begins with a letter and a number:
#   C  from a command. Each command is given a loopback address of its own for the proxy, which holds its number.
#   D  to a server in the sandbox, which nanobot asked for with a line "TICKET PORT" on descriptor 3.
#   F  to say that no server listens on that port.
my ($port, $proxyPath, $PRCTL, @program) = @ARGV;
my ($AF_UNIX, $AF_INET, $AF_INET6, $STREAM, $TCP, $NO_DELAY) = (1, 2, 10, 1, 6, 1);

sub connected {
  my ($family, $address) = @_;
  socket my $socket, $family, $STREAM, 0 or return;
  connect($socket, pack("S", $family) . $address) ? $socket : undef;
}

sub copy {
  my ($from, $to) = @_;
  while (sysread $from, my $chunk, 1 << 16) {
    while (length $chunk) {
      my $written = syswrite $to, $chunk;
      return shutdown $from, 2 unless $written;
      substr $chunk, 0, $written, "";
    }
  }
  shutdown $to, 1;
}

# Runs in a process of its own, which forks once more for the other direction.
sub joinToProxy {
  my ($letter, $number, $inner) = @_;
  my $proxy = connected($AF_UNIX, "$proxyPath\0") or exit;
  syswrite $proxy, pack "aN", $letter, $number;
  exit unless $inner;
  setsockopt $inner, $TCP, $NO_DELAY, 1;
  (fork // exit) ? copy($inner, $proxy) : copy($proxy, $inner);
  exit;
}

sub dial {
  my ($ticket, $serverPort) = @_;
  my $server = connected($AF_INET, pack "nC4x8", $serverPort, 127, 0, 0, 1)
    // connected($AF_INET6, pack "nx4x15Cx4", $serverPort, 1);
  joinToProxy($server ? "D" : "F", $ticket, $server);
}

my $listener;
socket($listener, $AF_INET, $STREAM, 0) && bind($listener, pack "Snx12", $AF_INET, $port) && listen($listener, 1024)
  or die "Cannot listen for the proxy: $!\n";
# Perl closes this for the program, like every other descriptor that it has opened.
open my $requests, "<&=", 3 or die "Descriptor 3 is not open: $!\n";

$SIG{CHLD} = sub { while ((my $ended = waitpid -1, 1) > 0) { exit if $ended == $main } };
$main = fork // die "Cannot start the sandbox: $!\n";
exec { $program[0] } @program or die "Cannot start $program[0]: $!\n" if $main == 0;

# Commands can then neither trace this process nor open its descriptors.
syscall 0 + $PRCTL, 4, 0, 0, 0, 0 if $PRCTL;
$0 = "nanobot-relay";
$SIG{PIPE} = "IGNORE";

my $received = "";
while (kill 0, $main) {
  my $ready = "";
  vec($ready, fileno $_, 1) = 1 for $listener, $requests;
  next if select($ready, undef, undef, 5) <= 0;
  if (vec $ready, fileno $requests, 1) {
    sysread $requests, $received, 4096, length $received or exit;
    while ($received =~ s/^(\d+) (\d+)\n//) { dial($1, $2) if (fork // 1) == 0 }
  }
  next unless vec($ready, fileno $listener, 1) && accept my $client, $listener;
  joinToProxy("C", unpack("x6n", getsockname $client), $client) if (fork // 1) == 0;
}
