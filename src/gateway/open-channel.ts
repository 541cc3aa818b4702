// Turns the config's `channels` section into open channels.
import { channelNamed } from "../channels/registry.ts";
import { channelSettings, completeSettings } from "../config/channels.ts";
import type { Config } from "../config/config.ts";
import type { Channel } from "../domain/channel.ts";
import type { Logger } from "../lib/log.ts";

/** The gateway reads these keys anew for each message, and the open channel never does. */
const GATEWAY_KEYS = ["allowFrom", "streaming"];

/** Loads the channel's library, but does not connect yet. Throws a `UsageError` when a required key is missing. */
export async function openChannel(config: Config, name: string, log: Logger): Promise<Channel> {
  return channelNamed(name).open(completeSettings(config, name), log);
}

/** The settings that an open channel was built from, as plain data. When they change, it has to be opened again. */
export function connectionSettings(config: Config, name: string): unknown {
  const unread = [...GATEWAY_KEYS, ...(channelNamed(name).admissionOnly ?? [])];
  return Object.fromEntries(Object.entries(channelSettings(config, name)).filter(([key]) => !unread.includes(key)));
}
