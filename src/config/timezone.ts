// The user's time zone, which can change while nanobot runs.
import { statSync } from "node:fs";
import { hostZone } from "../lib/text/time.ts";
import { parseSettings, readConfigText, type Config } from "./config.ts";

export function userZone(config: Config): string {
  return config.agents.defaults.timezone ?? hostZone();
}

/** Writes the zone into the config file, and uses it in this process from now on. */
export async function saveTimezone(config: Config, zone: string): Promise<void> {
  const { editConfig } = await import("./edit.ts");
  editConfig(config.paths.config, { "agents.defaults.timezone": zone });
  useTimezone(config, zone);
}

function useTimezone(config: Config, zone: string): void {
  config.agents.defaults.timezone = zone;
  process.env.TZ = zone;
}

/** Returns a function that takes over a zone which someone else has written into the config file. */
export function followTimezone(config: Config): () => void {
  let changedAt: number | undefined;
  return () => {
    try {
      const { ctimeMs } = statSync(config.paths.config);
      if (ctimeMs === changedAt) return;
      const text = readConfigText(config.paths.config) ?? "";
      const isAsLoaded = changedAt === undefined && text === config.text;
      changedAt = ctimeMs;
      if (isAsLoaded) return;
      const { timezone } = parseSettings(text, config.paths.config, config.env)[0].agents.defaults;
      if (timezone) useTimezone(config, timezone);
    } catch {
      // The file is missing or being edited. What it last said stands.
    }
  };
}
