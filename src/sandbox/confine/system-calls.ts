// Linux's numbers for system calls, and the small programs (BPF) by which the kernel filters a command's calls.
import { constants } from "node:os";

/** The number on x64, and on arm64, which lacks the older calls. */
const NUMBERS = {
  capset: [126, 91],
  chmod: [90],
  chown: [92],
  clone: [56, 220],
  close: [3, 57],
  creat: [85],
  exit_group: [231, 94],
  fchmod: [91, 52],
  fchmodat: [268, 53],
  fchmodat2: [452, 452],
  fchown: [93, 55],
  fchownat: [260, 54],
  file_setattr: [469, 469],
  fremovexattr: [199, 16],
  fsetxattr: [190, 7],
  futimesat: [261],
  io_uring_setup: [425, 425],
  ioctl: [16, 29],
  keyctl: [250, 219],
  landlock_add_rule: [445, 445],
  landlock_create_ruleset: [444, 444],
  landlock_restrict_self: [446, 446],
  lchown: [94],
  link: [86],
  linkat: [265, 37],
  listen: [50, 201],
  lremovexattr: [198, 15],
  lsetxattr: [189, 6],
  mkdir: [83],
  mkdirat: [258, 34],
  mknod: [133],
  mknodat: [259, 33],
  open: [2],
  openat: [257, 56],
  openat2: [437, 437],
  pidfd_open: [434, 434],
  ppoll: [271, 73],
  prctl: [157, 167],
  pread64: [17, 67],
  prlimit64: [302, 261],
  removexattr: [197, 14],
  removexattrat: [466, 466],
  rename: [82],
  renameat: [264, 38],
  renameat2: [316, 276],
  rmdir: [84],
  seccomp: [317, 277],
  sendmmsg: [307, 269],
  sendmsg: [46, 211],
  sendto: [44, 206],
  setns: [308, 268],
  setrlimit: [160, 164],
  setxattr: [188, 5],
  setxattrat: [463, 463],
  socket: [41, 198],
  symlink: [88],
  symlinkat: [266, 36],
  truncate: [76, 45],
  unlink: [87],
  unlinkat: [263, 35],
  utime: [132],
  utimensat: [280, 88],
  utimes: [235],
} satisfies Record<string, number[]>;

export type CallName = keyof typeof NUMBERS;

const COLUMN = ["x64", "arm64"].indexOf(process.arch);
const AUDIT_ARCHITECTURE = [0xc0_00_00_3e, 0xc0_00_00_b7][COLUMN] ?? 0;
const FIRST_X32_CALL = 0x40_00_00_00;

/** The calls that this processor has. Empty on one whose numbers are not listed. */
export const CALL_NUMBERS: Map<string, number> = new Map(
  Object.entries(NUMBERS).flatMap(([name, numbers]) => {
    const number = numbers[COLUMN];
    return number === undefined ? [] : [[name, number] as const];
  }),
);

/** An operation, how many instructions to skip if it is true, how many if false, and an operand. */
type Instruction = [number, number, number, number];
/** A part of a filter. It either decides the call, or goes on to the next part. */
export type Rule = Instruction[];

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [CALL_FIELD, ARCHITECTURE_FIELD] = [0, 4];
const argumentField = (index: number): number => 16 + 8 * index;

export const ALLOW: Rule = [[RETURN, 0, 0, 0x7f_ff_00_00]];
export const ASK_SUPERVISOR: Rule = [[RETURN, 0, 0, 0x7f_c0_00_00]];

export function failWith(code: "EACCES" | "ENOSYS" | "EPERM"): Rule {
  return [[RETURN, 0, 0, 0x5_00_00 + constants.errno[code]]];
}

function when(field: number, comparison: number, value: number, then: Rule): Rule {
  return [[LOAD, 0, 0, field], [comparison, 0, then.length, value], ...then];
}

export function onCalls(names: CallName[], then: Rule): Rule {
  const numbers = names.flatMap((name) => CALL_NUMBERS.get(name) ?? []);
  return numbers.flatMap((number) => when(CALL_FIELD, IF_EQUAL, number, then));
}

/** Compares the lower 32 bits of an argument. */
export function ifArgumentIs(index: number, values: number[], then: Rule): Rule {
  return values.flatMap((value) => when(argumentField(index), IF_EQUAL, value, then));
}

export function ifArgumentHas(index: number, bits: number, then: Rule): Rule {
  return when(argumentField(index), IF_ANY_BIT, bits, then);
}

export function unlessArgumentIsNull(index: number, then: Rule): Rule {
  return [0, 4].flatMap((half) => when(argumentField(index) + half, IF_ANY_BIT, 0xff_ff_ff_ff, then));
}

/**
 * A whole filter as a list of numbers, for Perl to pack. It allows what no rule decides.
 * `foreign` decides the calls of 32-bit programs, whose numbers are different.
 */
export function compileFilter(foreign: Rule, rules: Rule[]): string {
  const native = when(CALL_FIELD, IF_AT_LEAST, FIRST_X32_CALL, foreign);
  const start: Rule = [[LOAD, 0, 0, ARCHITECTURE_FIELD], [IF_EQUAL, foreign.length, 0, AUDIT_ARCHITECTURE], ...foreign];
  return [...start, ...native, ...rules.flat(), ...ALLOW].join();
}
