// The user's time zone, which can change while nanobot runs.
import { hostZone } from "../lib/text/time.ts";
import type { Config } from "./config.ts";

export function userZone(config: Config): string {
  return config.agents.defaults.timezone ?? hostZone();
}
