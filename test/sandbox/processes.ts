import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";

function commandLine(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
  } catch {
    return "";
  }
}

/** A `sleep` that can be told from every other on a Linux machine, in whichever PID namespace it runs. */
export function sleeper() {
  const command = `sleep 100.${randomInt(2 ** 40)}`;
  return { command, count: () => readdirSync("/proc").filter((pid) => commandLine(pid) === command).length };
}

/** For `expect.poll`: the deadline only ends a wait for something that never comes. */
export const PATIENTLY = { timeout: 60_000, interval: 10 };
