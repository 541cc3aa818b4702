// What a process and its descendants hold, from Linux's /proc.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** A process may end, or close a descriptor, between two looks. */
function unlessGone(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

const about = (pid: number | string, file: string) => unlessGone(() => readFileSync(`/proc/${pid}/${file}`, "utf8"));

const megabytes = (pid: number, field: "VmRSS" | "VmHWM") =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(about(pid, "status"))?.[1] ?? 0) / 1024;

function descendants(root: number): number[] {
  const parents = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({ pid: Number(pid), parent: Number(/.*\) . (\d+)/s.exec(about(pid, "stat"))?.[1]) }));
  const below = (of: number): number[] =>
    parents.filter(({ parent }) => parent === of).flatMap(({ pid }) => [pid, ...below(pid)]);
  return below(root);
}

/** In MB, summed over the process tree. */
export function rssOf(pid: number): number {
  return [pid, ...descendants(pid)].reduce((sum, each) => sum + megabytes(each, "VmRSS"), 0);
}

export function holdingsOf(pid: number) {
  const descriptors = readdirSync(`/proc/${pid}/fd`).map((fd) =>
    unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  );
  const sockets = descriptors.filter((target) => target.startsWith("socket:")).length;
  return { rss: rssOf(pid), files: descriptors.length - sockets, sockets, children: descendants(pid).length };
}

export type Holdings = ReturnType<typeof holdingsOf>;

/** The tree's highest RSS while `work` lasts. It is sampled, but the kernel keeps the peak of the process itself. */
export async function withPeak(pid: number, work: Promise<number>): Promise<{ ms: number; peakMb: number }> {
  let peakMb = 0;
  let ticks = 0;
  // Walking /proc takes long enough to disturb what is timed, so it is done less often.
  const look = () => (peakMb = Math.max(peakMb, megabytes(pid, "VmHWM"), ++ticks % 10 ? 0 : rssOf(pid)));
  const timer = setInterval(look, 10);
  const ms = await work.finally(() => clearInterval(timer));
  return { ms, peakMb: look() };
}
