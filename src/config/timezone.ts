// The user's time zone, which can change while nanobot runs.
import { hostZone } from "../lib/text/time.ts";
import type { Config } from "./config.ts";

export function userZone(config: Config): string {
  return config.agents.defaults.timezone ?? hostZone();
}

/** Writes the zone into the config file, and uses it in this process from now on. */
export async function saveTimezone(config: Config, zone: string): Promise<void> {
  const { editConfig } = await import("./edit.ts");
  editConfig(config.paths.config, { "agents.defaults.timezone": zone });
  config.agents.defaults.timezone = zone;
  process.env.TZ = zone;
}
