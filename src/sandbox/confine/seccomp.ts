// Blocks what Landlock's file rules leave open. Through a Unix socket, a command could have D-Bus or Docker run
// anything, and root's capabilities give direct access to the disk and to other processes. Node cannot make the system
// calls that block these, so a Perl script makes them and then starts the launcher.
import {
  ALLOW,
  CALL_NUMBERS,
  compileFilter,
  failWith,
  ifArgumentIs,
  onCalls,
  unlessArgumentIsNull,
} from "./system-calls.ts";
import { perlCommand } from "./system.ts";

const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const RLIMIT_RSS = 5;

function filter(network: boolean): string {
  const [absent, refused] = [failWith("ENOSYS"), failWith("EPERM")];
  const families = network ? [AF_INET, AF_INET6, AF_NETLINK] : [];
  return compileFilter(absent, [
    // io_uring opens sockets without the call that we check.
    onCalls(["io_uring_setup", "keyctl"], absent),
    onCalls(["socket"], [...ifArgumentIs(0, families, ALLOW), ...failWith("EACCES")]),
    // watchdog.ts finds the command's processes by this limit, so the command must not change it.
    onCalls(["setrlimit"], ifArgumentIs(0, [RLIMIT_RSS], refused)),
    onCalls(["prlimit64"], ifArgumentIs(1, [RLIMIT_RSS], unlessArgumentIsNull(2, refused))),
  ]);
}

const script = (network: boolean): string => `
sub must { $_[0] == 0 or die "Cannot confine the command: $!\\n" }
delete $ENV{PERL_BADLANG};

# No new privileges, and no capabilities.
must syscall ${CALL_NUMBERS.get("prctl")}, 38, 1, 0, 0, 0;
must syscall ${CALL_NUMBERS.get("capset")}, my $version = pack("LL", 0x20080522, 0), my $none = pack("x24");

# From Linux 6.12, no signals to processes outside. Any Landlock layer must allow moves between folders by name.
my $layer = syscall 444, my $scope = pack("QQQ", 1 << 13, 0, 2), 24, 0;
if ($layer >= 0) {
  open my $root, "<", "/";
  must syscall 445, $layer, 1, my $moves = pack("Ql", 1 << 13, fileno $root), 0;
  must syscall 446, $layer, 0;
}

my $filter = pack "(SCCL)*", ${filter(network)};
must syscall ${CALL_NUMBERS.get("prctl")}, 22, 2, my $program = pack("Sx6P", length($filter) / 8, $filter), 0, 0;
exec { $ARGV[0] } @ARGV;
must 1;`;

/** Gives the arguments to put before a command to apply these limits. Undefined where that cannot be done. */
export function restrictCalls(agentFolders: string[]): ((network: boolean) => string[]) | undefined {
  const perl = perlCommand(agentFolders);
  return perl && CALL_NUMBERS.size > 0 ? (network) => [...perl, script(network), "--"] : undefined;
}
