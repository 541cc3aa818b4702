// What Landlock's file rules leave open. Through a Unix socket, D-Bus or Docker would run anything for the command,
// and root's capabilities reach the disk and other processes directly. Node cannot make the system calls that close
// these, so the system's Perl does, on the way to the launcher.
import { constants } from "node:os";
import { systemProgram } from "./system.ts";

interface Architecture {
  audit: number;
  capset: number;
  keyctl: number;
  prctl: number;
  socket: number;
}

const ARCHITECTURES: Partial<Record<NodeJS.Architecture, Architecture>> = {
  x64: { audit: 0xc0_00_00_3e, capset: 126, keyctl: 250, prctl: 157, socket: 41 },
  arm64: { audit: 0xc0_00_00_b7, capset: 91, keyctl: 219, prctl: 167, socket: 198 },
};

const IO_URING_SETUP = 425;
const FIRST_X32_CALL = 0x40_00_00_00;
const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];

/** A BPF instruction: operation, how many to skip if true, how many if false, operand. */
type Instruction = [number, number, number, number];

const FIELDS = { call: 0, architecture: 4, firstArgument: 16 };
const load = (field: keyof typeof FIELDS): Instruction => [0x20, 0, 0, FIELDS[field]];
const ifEqual = (value: number, then: Instruction): Instruction[] => [[0x15, 0, 1, value], then];
const unlessEqual = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const ifAtLeast = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x5_00_00 + errno];
const ALLOW: Instruction = [0x06, 0, 0, 0x7f_ff_00_00];

function filter({ audit, keyctl, socket }: Architecture, network: boolean): Instruction[] {
  const absent = fail(constants.errno.ENOSYS);
  const families = network ? [AF_INET, AF_INET6, AF_NETLINK] : [];
  return [
    load("architecture"),
    ...unlessEqual(audit, absent),
    load("call"),
    ...ifAtLeast(FIRST_X32_CALL, absent),
    // io_uring opens sockets without the call that we check.
    ...ifEqual(IO_URING_SETUP, absent),
    ...ifEqual(keyctl, absent),
    ...unlessEqual(socket, ALLOW),
    load("firstArgument"),
    ...families.flatMap((family) => ifEqual(family, ALLOW)),
    fail(constants.errno.EACCES),
  ];
}

const script = (architecture: Architecture, network: boolean): string => `
sub must { $_[0] == 0 or die "Cannot confine the command: $!\\n" }
delete $ENV{PERL_BADLANG};

# No new privileges, and no capabilities.
must syscall ${architecture.prctl}, 38, 1, 0, 0, 0;
must syscall ${architecture.capset}, my $version = pack("LL", 0x20080522, 0), my $none = pack("x24");

# From Linux 6.12, no signals to processes outside. Any Landlock layer must allow moves between folders by name.
my $layer = syscall 444, my $scope = pack("QQQ", 1 << 13, 0, 2), 24, 0;
if ($layer >= 0) {
  open my $root, "<", "/";
  must syscall 445, $layer, 1, my $moves = pack("Ql", 1 << 13, fileno $root), 0;
  must syscall 446, $layer, 0;
}

my $filter = pack "(SCCL)*", ${filter(architecture, network).join()};
must syscall ${architecture.prctl}, 22, 2, my $program = pack("Sx6P", length($filter) / 8, $filter), 0, 0;
exec { $ARGV[0] } @ARGV;
must 1;`;

/** The words to put before a command to apply all this, or undefined where it cannot be done. */
export function restrictCalls(agentFolders: string[]): ((network: boolean) => string[]) | undefined {
  const architecture = ARCHITECTURES[process.arch];
  const perl = systemProgram("perl", agentFolders);
  if (!architecture || !perl || !systemProgram("env", agentFolders)) return undefined;
  // Perl would complain about a locale that is not installed.
  return (network) => ["/usr/bin/env", "PERL_BADLANG=0", perl, "-e", script(architecture, network), "--"];
}
