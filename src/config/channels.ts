// Reads the config's `channels` section, whichever channels the registry has.
import { labelOf, missingKey, type ChannelSettings } from "../channels/definition.ts";
import { channelNamed, channelNames } from "../channels/registry.ts";
import { UsageError } from "../lib/errors.ts";
import { whereToPut, type Config } from "./config.ts";
import type { Settings } from "./schema.ts";

/** A channel that is not in the registry counts as off, with nobody listed. Stored work can name such a channel. */
export function channelSettings({ channels }: Settings, name: string): ChannelSettings {
  return channels[name] ?? { enabled: false, allowFrom: [] };
}

export function enabledChannels(settings: Settings): string[] {
  return channelNames().filter((name) => channelSettings(settings, name).enabled);
}

/** A channel's settings, once it is certain that every required key is set. */
export function completeSettings(config: Config, name: string): ChannelSettings {
  const channel = channelNamed(name);
  const settings = channelSettings(config, name);
  const key = missingKey(channel, settings);
  if (key === undefined) return settings;
  const fix = whereToPut(config, `channels.${name}.${key}`);
  throw new UsageError(`channels.${name} is enabled but has no ${labelOf(channel, key)}. ${fix}.`);
}
