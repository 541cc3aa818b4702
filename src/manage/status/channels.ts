import { existsSync } from "node:fs";
import { countOwners } from "../../assistant/access/roles.ts";
import { whereToPut, commandFor, type Config } from "../../config/config.ts";
import { CHANNEL_NAMES } from "../../config/schema.ts";
import type { BotCheck, ChannelName } from "../../domain/channel.ts";
import { describeError } from "../../lib/errors.ts";
import { counted } from "../../lib/text/format.ts";
import type { Database } from "../../store/database.ts";
import { isGatewayRunning } from "../../store/lock.ts";
import { gatewayStatus } from "../control/client.ts";
import type { GatewayStatus } from "../control/protocol.ts";
import { error, examine, warning, type StatusFinding } from "./finding.ts";

export async function askPlatform(
  { channels }: Config,
  name: ChannelName,
  access: { token: string; apiRoot?: string },
): Promise<BotCheck> {
  return name === "telegram"
    ? (await import("../../channels/telegram/telegram.ts")).checkTelegram({ ...channels.telegram, ...access })
    : (await import("../../channels/discord/discord.ts")).checkDiscord({ ...channels.discord, ...access });
}

export interface GatewayState extends Partial<GatewayStatus> {
  running: boolean;
  /** Why a running gateway cannot be asked, such as that it is of another version. */
  unreachable?: string;
}

export async function gatewayState(config: Config): Promise<GatewayState> {
  const { state } = config.paths;
  if (!existsSync(state) || !isGatewayRunning(state)) return { running: false };
  try {
    return { running: true, ...(await gatewayStatus(config)) };
  } catch (fault) {
    return { running: true, unreachable: describeError(fault) };
  }
}

/** With `live`, each token is tried on its platform. */
export function examineChannels(
  config: Config,
  db: Database,
  { health }: GatewayState,
  live: boolean,
): Promise<StatusFinding>[] {
  return CHANNEL_NAMES.map((name) =>
    examine(name, async (problems) => {
      const { enabled, token } = config.channels[name];
      if (!enabled) return token ? `off: channels.${name}.enabled turns it on` : "off";
      const onboard = commandFor(config, "onboard");
      if (!token) {
        throw new Error(`There is no token. ${whereToPut(config, `channels.${name}.token`)}, or run: ${onboard}`);
      }
      const owners = countOwners(config, db, name);
      if (owners === 0) problems.push(warning(`Nobody owns the bot here yet. For an invitation, run: ${onboard}`));

      const seen = health?.channels[name];
      if (seen?.status === "down") {
        problems.push(error(seen.problem ?? "It has stopped receiving. Restart the gateway."));
      }

      const bot = live ? await askPlatform(config, name, { token }) : undefined;
      problems.push(...(bot?.advice.map(warning) ?? []));
      const state = seen?.status === "ok" ? "receiving" : (seen?.status ?? "on");
      return [state, bot && `token accepted for @${bot.username}`, counted(owners, "owner")].filter(Boolean).join(", ");
    }),
  );
}
