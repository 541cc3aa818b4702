// The user's time zone, which can change while nanobot runs.
import { hostZone } from "../lib/text/time.ts";
import type { Config } from "./config.ts";

export function userZone(config: Config): string {
  return config.agents.defaults.timezone ?? hostZone();
}

/** Moves this process into the config's zone or, if that names none, back into the zone of the config's environment. */
export function useZoneOf({ agents, env }: Config): void {
  const zone = agents.defaults.timezone ?? env.TZ;
  if (zone === undefined) delete process.env.TZ;
  else process.env.TZ = zone;
}
