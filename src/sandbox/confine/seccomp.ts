// Blocks what Landlock's file rules leave open. Through a Unix socket, a command could have D-Bus or Docker run
// anything, and root's capabilities give direct access to the disk and to other processes. Node cannot make the system
// calls that block these, so a Perl script makes them and then starts the launcher.
import {
  ALLOW,
  CALL_NUMBERS,
  compileFilter,
  failWith,
  ifArgumentHas,
  ifArgumentIs,
  onCalls,
  unlessArgumentIsNull,
} from "./system-calls.ts";
import { perlCommand } from "./system.ts";

const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
/** SOCK_STREAM, alone and with SOCK_NONBLOCK and SOCK_CLOEXEC. */
const STREAM_TYPES = [1, 0x801, 0x8_00_01, 0x8_08_01];
const TCP_PROTOCOLS = [0, 6];
const MSG_FASTOPEN = 0x20_00_00_00;
const RLIMIT_RSS = 5;

/** No network, the machine's own, or TCP connections to the proxy's port alone. */
type Network = "none" | "open" | { port: number; mayListen?: boolean };

function filter(network: Network): string {
  const [absent, refused] = [failWith("ENOSYS"), failWith("EPERM")];
  // Landlock limits only plain TCP, and only through `connect`, which a send with MSG_FASTOPEN does without.
  const onlyTcp = ifArgumentIs(1, STREAM_TYPES, ifArgumentIs(2, TCP_PROTOCOLS, ALLOW));
  const sockets = [
    ...ifArgumentIs(0, [AF_NETLINK], ALLOW),
    ...ifArgumentIs(0, [AF_INET, AF_INET6], network === "open" ? ALLOW : onlyTcp),
  ];
  return compileFilter(absent, [
    // io_uring opens sockets without the call that we check.
    onCalls(["io_uring_setup", "keyctl"], absent),
    onCalls(["socket"], [...(network === "none" ? [] : sockets), ...failWith("EACCES")]),
    typeof network === "object" && !network.mayListen ? onCalls(["listen"], failWith("EACCES")) : [],
    onCalls(["sendto", "sendmmsg"], ifArgumentHas(3, MSG_FASTOPEN, refused)),
    onCalls(["sendmsg"], ifArgumentHas(2, MSG_FASTOPEN, refused)),
    // watchdog.ts finds the command's processes by this limit, so the command must not change it.
    onCalls(["setrlimit"], ifArgumentIs(0, [RLIMIT_RSS], refused)),
    onCalls(["prlimit64"], ifArgumentIs(1, [RLIMIT_RSS], unlessArgumentIsNull(2, refused))),
  ]);
}

const script = (network: Network): string => `
sub must { $_[0] == 0 or die "Cannot confine the command: $!\\n" }
delete $ENV{PERL_BADLANG};

# No new privileges, and no capabilities.
must syscall ${CALL_NUMBERS.get("prctl")}, 38, 1, 0, 0, 0;
must syscall ${CALL_NUMBERS.get("capset")}, my $version = pack("LL", 0x20080522, 0), my $none = pack("x24");

# Any Landlock layer must allow moves between folders by name.
sub addLayer {
  my ($connections, $scope, $port) = @_;
  my $layer = syscall 444, my $handled = pack("QQQ", 1 << 13, $connections, $scope), 24, 0;
  return -1 if $layer < 0;
  open my $root, "<", "/";
  must syscall 445, $layer, 1, my $moves = pack("Ql", 1 << 13, fileno $root), 0;
  must syscall 445, $layer, 2, my $allowed = pack("QQ", $connections, $port), 0 if $port;
  syscall 446, $layer, 0;
}
# From Linux 6.12, no signals to processes outside. From 6.7, connections to one port alone.
addLayer(0, 2);
${typeof network === "object" ? `must addLayer(2, 0, ${network.port});` : ""}

my $filter = pack "(SCCL)*", ${filter(network)};
must syscall ${CALL_NUMBERS.get("prctl")}, 22, 2, my $program = pack("Sx6P", length($filter) / 8, $filter), 0, 0;
exec { $ARGV[0] } @ARGV;
must 1;`;

/** Gives the arguments to put before a command to apply these limits. Undefined where that cannot be done. */
export function restrictCalls(agentFolders: string[]): ((network: Network) => string[]) | undefined {
  const perl = perlCommand(agentFolders);
  return perl && CALL_NUMBERS.size > 0 ? (network) => [...perl, script(network), "--"] : undefined;
}
