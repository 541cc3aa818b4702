import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { isWithin } from "../config/paths.ts";

/** As many as the system itself follows on one path. */
const MAX_LINKS = 40;

/** Returns where a path really leads, or throws the reason why it may not be followed. */
export type Follow = (path: string) => string;

/**
 * A skill's folder becomes readable, so a link that the agent made must not lead anywhere new. Only a command can make
 * one, and a link's change time cannot be forged: one from a moment when a command was running is the agent's.
 */
export function linkFollower(roots: string[], writable: string[], wasCommandRunning: (at: number) => boolean): Follow {
  function byAgent(path: string): boolean {
    let here: string = sep;
    let followed = 0;
    const parts = path.split(sep).filter(Boolean);
    for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
      const next = part === ".." ? dirname(here) : join(here, part);
      const stats = lstatSync(next);
      if (!stats.isSymbolicLink()) {
        here = next;
        continue;
      }
      if (writable.some((folder) => isWithin(next, folder)) && wasCommandRunning(stats.ctimeMs)) return true;
      if (++followed > MAX_LINKS) return true;
      const target = readlinkSync(next);
      if (target.startsWith(sep)) here = sep;
      parts.unshift(...target.split(sep).filter(Boolean));
    }
    return false;
  }

  return (path) => {
    const real = realpathSync.native(path);
    if (real === path || roots.some((root) => isWithin(real, root)) || !byAgent(path)) return real;
    throw new Error(
      "it is a link that was made while the agent ran a command, and is not followed. If it is yours, make it again",
    );
  };
}
