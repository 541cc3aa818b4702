// Looks at the processes that nanobot has started, from outside: who is whose child, their memory and their ports.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

export interface ProcessInfo {
  pid: number;
  parent: number;
  name: string;
  /** The memory that is its own. Program files, which processes share, do not count on Linux. */
  bytes: number;
}

const IS_LINUX = process.platform === "linux";

/** Processes that are known not to descend from this one, and so need not be read again. */
let unrelated = new Set<number>();
let lookedAt = 0;
/** After this long, the id of an unrelated process may have been reused for one of ours. */
const UNRELATED_MS = 2000;

/** Every process that descends from this one, parents before their children. */
export function ownProcesses(): ProcessInfo[] {
  if (!IS_LINUX) return descendantsOf(process.pid, listedByPs());
  if (performance.now() - lookedAt > UNRELATED_MS) unrelated.clear();
  lookedAt = performance.now();
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  const read = pids.flatMap((pid) => (unrelated.has(pid) ? [] : (statusOf(pid) ?? [])));
  const isUnrelated = ({ pid, parent }: ProcessInfo): boolean =>
    pid !== process.pid && (parent === 0 || unrelated.has(parent));
  // One whose parent ended during this look cannot be placed, and is read again the next time.
  for (const each of read) if (isUnrelated(each)) unrelated.add(each.pid);
  unrelated = new Set(pids.filter((pid) => unrelated.has(pid)));
  return descendantsOf(process.pid, read);
}

/** Parents come before their children. */
export function descendantsOf(root: number, processes: ProcessInfo[]): ProcessInfo[] {
  const children = new Map<number, ProcessInfo[]>();
  for (const each of processes) {
    if (!children.get(each.parent)?.push(each)) children.set(each.parent, [each]);
  }
  const found = [...(children.get(root) ?? [])];
  for (const { pid } of found) found.push(...(children.get(pid) ?? []));
  return found;
}

function statusOf(pid: number): ProcessInfo | undefined {
  const status = readOrEmpty(`/proc/${pid}/status`);
  const field = (name: string): string => new RegExp(`^${name}:\\s*(\\S*)`, "m").exec(status)?.[1] ?? "";
  const kilobytes = Number(field("RssAnon")) + Number(field("RssShmem")) + Number(field("VmSwap"));
  return status ? { pid, parent: Number(field("PPid")), name: field("Name"), bytes: kilobytes * 1024 } : undefined;
}

/** The memory that the processes hold together. A page that several of them share, as after a fork, counts once. */
export function megabytesOf(processes: ProcessInfo[]): number {
  const shareOf = ({ pid, bytes }: ProcessInfo): number => {
    const shares = [...readOrEmpty(`/proc/${pid}/smaps_rollup`).matchAll(/^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)/gm)];
    if (shares.length === 3) return shares.reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
    // It may hide its shares, or it may have ended since it was listed. So its size is read again.
    return IS_LINUX ? (statusOf(pid)?.bytes ?? 0) : bytes;
  };
  return processes.reduce((sum, each) => sum + shareOf(each), 0) / 2 ** 20;
}

function listedByPs(): ProcessInfo[] {
  const rows = output("/bin/ps", "-axo", "pid=,ppid=,rss=,command=").matchAll(/^ *(\d+) +(\d+) +(\d+) (\S+)/gm);
  return [...rows].map(([, pid, parent, rss, name = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    name,
    bytes: Number(rss) * 1024,
  }));
}

/** The TCP ports on which these processes listen. They must all be in one network. */
export function portsOf(pids: number[]): number[] {
  if (pids.length === 0) return [];
  if (!IS_LINUX) return listedByLsof("-a", "-p", pids.join());
  const sockets = new Set(pids.flatMap(openFilesOf));
  const listeners = listenersIn(`/proc/${pids[0]}/net`).filter(({ inode }) => sockets.has(`socket:[${inode}]`));
  return [...new Set(listeners.map(({ port }) => port))];
}

/** Whether anything on this machine listens on the port. It finds that out without connecting to it. */
export function isListening(port: number): boolean {
  const ports = IS_LINUX ? listenersIn("/proc/self/net").map((each) => each.port) : listedByLsof();
  return ports.includes(port);
}

function listenersIn(network: string): { port: number; inode: string }[] {
  const rows = ["tcp", "tcp6"].flatMap((table) => readOrEmpty(`${network}/${table}`).trim().split("\n"));
  return rows.flatMap((row) => {
    const [, local = "", , state, , , , , , inode = ""] = row.trim().split(/\s+/);
    return state === "0A" ? [{ port: Number.parseInt(local.split(":")[1] ?? "", 16), inode }] : [];
  });
}

function openFilesOf(pid: number): string[] {
  const attempt = (read: () => string[]): string[] => {
    try {
      return read();
    } catch {
      // The process has ended, or has closed that file.
      return [];
    }
  };
  const folder = `/proc/${pid}/fd`;
  return attempt(() => readdirSync(folder)).flatMap((fd) => attempt(() => [readlinkSync(`${folder}/${fd}`)]));
}

function listedByLsof(...filter: string[]): number[] {
  const rows = output("/usr/sbin/lsof", "-nP", "-iTCP", "-sTCP:LISTEN", "-Fn", ...filter).matchAll(/^n.*:(\d+)$/gm);
  return [...new Set([...rows].map(([, port]) => Number(port)))];
}

function output(program: string, ...args: string[]): string {
  return spawnSync(program, args, { encoding: "utf8", env: {}, maxBuffer: 2 ** 26 }).stdout ?? "";
}

function readOrEmpty(file: string): string {
  try {
    return readFileSync(file, "latin1");
  } catch {
    return "";
  }
}

export function signalAll(processes: ProcessInfo[], signal: NodeJS.Signals): void {
  for (const { pid } of processes) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended meanwhile.
    }
  }
}
