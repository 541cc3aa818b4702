import { lstatSync, realpathSync } from "node:fs";
import type { Config } from "../config/config.ts";
import { isWithin } from "../config/paths.ts";
import { follow, type Link } from "../sandbox/disk.ts";
import { commandRanBetween } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import { isTrusted, trust } from "../store/trusted-links.ts";
import { skillRoots } from "./roots.ts";

/** Returns where a path really leads, or throws the reason why it may not be followed. */
export type Follow = (path: string) => string;

/**
 * A skill's folder becomes readable, so a link that the agent made must not lead anywhere new. Only a command can make
 * one, and a link's change time cannot be forged: one from a moment when a command was running is the agent's.
 */
export function linkFollower(config: Config, db: Database): Follow {
  const roots = skillRoots(config, "private").flatMap(({ path, source }) => (source === "workspace" ? [path] : []));

  function isUsers({ path, target }: Link): boolean {
    const changedAt = lstatSync(path).ctimeMs;
    if (!isWithin(path, config.paths.workspace)) return !commandRanBetween(db, changedAt, changedAt);
    // Here a command could also have moved an old link into place, folder and all. But we look before every turn,
    // and so meet the user's links before any command has.
    const link = JSON.stringify([path, target, changedAt]);
    if (isTrusted(db, link)) return true;
    if (commandRanBetween(db, changedAt, Date.now())) return false;
    trust(db, link);
    return true;
  }

  return (path) => {
    const real = realpathSync.native(path);
    if (real === path || roots.some((root) => isWithin(real, root))) return real;
    const way = follow(path, []);
    if (way?.real === real && way.links.every(isUsers)) return real;
    throw new Error("it is a link that the agent may have made, and is not followed. If it is yours, make it again");
  };
}
