// Turns the config's `channels` section into open channels.
import { whereToPut, type Config } from "../config/config.ts";
import { CHANNEL_NAMES } from "../config/schema.ts";
import type { Channel, ChannelName } from "../domain/channel.ts";
import { UsageError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";

export function enabledChannels(config: Config): string[] {
  return CHANNEL_NAMES.filter((name) => config.channels[name].enabled);
}

/** Loads the channel's library, but does not connect yet. Throws a `UsageError` when a required key is missing. */
export async function openChannel(config: Config, name: string, log: Logger): Promise<Channel> {
  const { token } = config.channels[name as ChannelName];
  if (!token) {
    throw new UsageError(
      `channels.${name} is enabled but has no token. ${whereToPut(config, `channels.${name}.token`)}.`,
    );
  }
  return name === "telegram"
    ? (await import("../channels/telegram/telegram.ts")).openTelegram({ ...config.channels.telegram, token }, log)
    : (await import("../channels/discord/discord.ts")).openDiscord({ ...config.channels.discord, token }, log);
}

/** The settings that an open channel was built from, as plain data. When they change, it has to be opened again. */
export function connectionSettings(config: Config, name: string): unknown {
  const { allowFrom: _allowFrom, streaming: _streaming, ...connection } = config.channels[name as ChannelName];
  return connection;
}
