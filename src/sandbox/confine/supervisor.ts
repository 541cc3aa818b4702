// Two rules that neither Landlock nor a mount can state: a path in a writable folder stays as it is, even if it does
// not exist; and the mode, owner, times and attributes of files out of reach cannot be changed. For these, the command
// runs under supervisor.pl, inside the sandbox. Node cannot make the system calls that this takes.
import { constants } from "node:fs";
import { isWithin } from "../../config/paths.ts";
import { ancestors } from "../disk.ts";
import script from "../inside/supervisor.pl";
import {
  ALLOW,
  ASK_SUPERVISOR,
  CALL_NUMBERS,
  compileFilter,
  failWith,
  ifArgumentHas,
  ifArgumentIs,
  onCalls,
  type CallName,
  type Rule,
} from "./system-calls.ts";
import { perlCommand } from "./system.ts";

export interface Supervision {
  /** Where the sandbox lets the command write. */
  writable: string[];
  /** Paths in those where it does not, unless a deeper path is writable again. */
  closed: string[];
  /** Paths in the writable folders that the supervisor keeps as they are. */
  readOnly: string[];
  /** Writable folders that are also mounted at a place which holds a read-only path. */
  alsoGuarded?: string[];
}

// prettier-ignore
const ATTRIBUTE_CALLS: CallName[] = [
  "chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchown", "fchownat", "truncate",
  "utime", "utimes", "futimesat", "utimensat",
  "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr",
];
// prettier-ignore
const ENTRY_CALLS: CallName[] = [
  "creat", "mkdir", "mkdirat", "mknod", "mknodat", "unlink", "unlinkat", "rmdir",
  "symlink", "symlinkat", "link", "linkat", "rename", "renameat", "renameat2",
];
/** What `chattr` uses: FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR and FS_IOC_SETVERSION. */
const ATTRIBUTE_IOCTLS = [0x40_08_66_02, 0x40_1c_58_20, 0x40_08_76_02];
const NEW_LISTENER = 8;
const OPEN_TO_WRITE = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;

/** Gives the arguments to put before a command to supervise it. Undefined where the supervisor cannot run. */
export function findSupervisor(agentFolders: string[]): ((supervision: Supervision) => string[]) | undefined {
  const perl = perlCommand(agentFolders);
  return perl && CALL_NUMBERS.size > 0 ? (rules) => [...perl, script, "--", ...settings(rules), "--"] : undefined;
}

function settings({ writable, closed, readOnly, alsoGuarded = [] }: Supervision): string[] {
  // In a guarded folder, the supervisor makes every change on the command's behalf.
  const guarded = writable.filter((folder) => [...readOnly, ...alsoGuarded].some((path) => isWithin(path, folder)));
  const unguarded = guarded.length > 0 ? ["/dev", ...writable.filter((folder) => !guarded.includes(folder))] : ["/"];
  // If a folder above a read-only path were moved or replaced, another could take its place.
  const pinned = [...new Set(readOnly.flatMap(ancestors))];
  const paths = Object.entries({ writable, closed, readOnly, pinned, guarded, unguarded });
  return [
    `calls=${[...CALL_NUMBERS].join()}`,
    `flags=O_DIRECTORY,${constants.O_DIRECTORY},O_NOFOLLOW,${constants.O_NOFOLLOW}`,
    `filter=${filter(guarded.length > 0)}`,
    ...paths.flatMap(([kind, list]) => list.map((path) => `${kind}=${path}`)),
  ];
}

function filter(guardsFolders: boolean): string {
  // Told that a newer call is absent, a program falls back to one that the supervisor knows.
  const absent = failWith("ENOSYS");
  const writes: Rule[] = [
    onCalls(["open"], ifArgumentHas(1, OPEN_TO_WRITE, ASK_SUPERVISOR)),
    onCalls(["openat"], ifArgumentHas(2, OPEN_TO_WRITE, ASK_SUPERVISOR)),
    onCalls(ENTRY_CALLS, ASK_SUPERVISOR),
    onCalls(["openat2"], absent),
  ];
  return compileFilter(ALLOW, [
    ...(guardsFolders ? writes : []),
    onCalls(ATTRIBUTE_CALLS, ASK_SUPERVISOR),
    onCalls(["setxattrat", "removexattrat", "file_setattr", "io_uring_setup"], absent),
    onCalls(["ioctl"], ifArgumentIs(1, ATTRIBUTE_IOCTLS, failWith("EPERM"))),
    // The command must not install its own seccomp listener, which the kernel would ask in place of ours.
    onCalls(["seccomp"], ifArgumentHas(1, NEW_LISTENER, failWith("EPERM"))),
  ]);
}
