// Adapts a backup's config to the place where it is restored.
import { writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { channelNames } from "../../channels/registry.ts";
import { channelSettings } from "../../config/channels.ts";
import { parseSettings, readConfigText } from "../../config/config.ts";
import { expandPath, locate, type Paths } from "../../config/paths.ts";
import type { Settings } from "../../config/schema.ts";
import { editConfig } from "../../store/config-file.ts";
import type { RevokedPerson } from "./carry-over.ts";

/**
 * Rewrites the paths in the unpacked config `file`, and makes it name the workspace. `present` is the same bot's config
 * before the restore, if it has one. Whoever has been removed from its `allowFrom` stays out, and is returned.
 */
export function adaptConfig(
  file: string,
  paths: Paths,
  rewrite: (text: string) => string,
  present: Settings | undefined,
): RevokedPerson[] {
  const original = readConfigText(file) ?? "";
  const text = rewrite(original);
  if (text !== original) writeFileSync(file, text);
  const [settings] = parseSettings(text, "in the backup", process.env);

  const changes: Record<string, unknown> = {};
  const named = settings.agents.defaults.workspace;
  if (
    locate(paths.config, named && expandPath(named, dirname(paths.config)), undefined).workspace !== paths.workspace
  ) {
    changes["agents.defaults.workspace"] = paths.workspace;
  }
  const revoked = channelNames().flatMap((channel) => {
    const { allowFrom } = channelSettings(settings, channel);
    const today = channelSettings(present ?? settings, channel).allowFrom;
    const gone = allowFrom.filter((entry) => !today.includes(entry));
    if (gone.length > 0) changes[`channels.${channel}.allowFrom`] = today;
    return gone.map((entry) => ({ name: entry, admittedAs: `channels.${channel}.allowFrom` }));
  });
  if (Object.keys(changes).length > 0) editConfig({ ...paths, config: file }, changes);
  return revoked;
}
