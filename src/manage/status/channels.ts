import { existsSync } from "node:fs";
import { countOwners } from "../../assistant/access/roles.ts";
import { whereToPut, commandFor, type Config } from "../../config/config.ts";
import { CHANNEL_NAMES } from "../../config/schema.ts";
import type { BotCheck, ChannelName } from "../../domain/channel.ts";
import type { Health } from "../../domain/health.ts";
import { createFetch } from "../../lib/http/fetch.ts";
import { counted } from "../../lib/text/format.ts";
import type { Database } from "../../store/database.ts";
import { isGatewayRunning } from "../../store/lock.ts";
import { error, examine, type StatusFinding, warning } from "./finding.ts";

const HEALTH_MS = 2000;
/** Where a server that listens on one of these can be reached from this machine. */
const LOOPBACK: Record<string, string> = {
  "127.0.0.1": "127.0.0.1",
  "0.0.0.0": "127.0.0.1",
  localhost: "localhost",
  "::1": "[::1]",
  "::": "[::1]",
};

export async function askPlatform(
  { channels }: Config,
  name: ChannelName,
  access: { token: string; apiRoot?: string },
): Promise<BotCheck> {
  return name === "telegram"
    ? (await import("../../channels/telegram/telegram.ts")).checkTelegram({ ...channels.telegram, ...access })
    : (await import("../../channels/discord/discord.ts")).checkDiscord({ ...channels.discord, ...access });
}

export interface GatewayState {
  running: boolean;
  health?: Health;
}

/** The port is asked only while our own gateway runs: otherwise whatever listens there is somebody else's. */
export async function gatewayState({ paths, gateway: { host, port } }: Config): Promise<GatewayState> {
  const running = existsSync(paths.state) && isGatewayRunning(paths.state);
  if (!running || port === 0 || !Object.hasOwn(LOOPBACK, host)) return { running };
  const url = `http://${LOOPBACK[host]}:${port}/health`;
  const health = await createFetch()(url, { signal: AbortSignal.timeout(HEALTH_MS) })
    .then((response) => response.json() as Promise<Health | null>)
    .catch(() => undefined);
  return { running, health: health?.channels ? health : undefined };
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
      if (health && !seen) problems.push(warning("The gateway started before this was turned on. Restart it."));

      const bot = live ? await askPlatform(config, name, { token }) : undefined;
      problems.push(...(bot?.advice.map(warning) ?? []));
      const state = seen?.status === "ok" ? "receiving" : (seen?.status ?? "on");
      return [state, bot && `token accepted for @${bot.username}`, counted(owners, "owner")].filter(Boolean).join(", ");
    }),
  );
}
