// The checks of `nanobot status` for the gateway and each channel.
import { existsSync } from "node:fs";
import { countOwners } from "../../assistant/access/roles.ts";
import { labelOf, missingKey, secretsLabel } from "../../channels/definition.ts";
import { CHANNELS } from "../../channels/registry.ts";
import { channelSettings } from "../../config/channels.ts";
import { whereToPut, commandFor, type Config } from "../../config/config.ts";
import { describeError } from "../../lib/errors.ts";
import { counted } from "../../lib/text/format.ts";
import type { Database } from "../../store/database.ts";
import { isGatewayRunning } from "../../store/lock.ts";
import { gatewayStatus } from "../control/client.ts";
import type { GatewayStatus } from "../control/protocol.ts";
import { error, examine, warning, type StatusFinding } from "./finding.ts";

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

/** With `live`, each channel's credentials are tried on its platform. */
export function examineChannels(
  config: Config,
  db: Database | undefined,
  { health }: GatewayState,
  live: boolean,
): Promise<StatusFinding>[] {
  return CHANNELS.map((channel) =>
    examine(channel.name, async (problems) => {
      const { name } = channel;
      const settings = channelSettings(config, name);
      const missing = missingKey(channel, settings);
      if (!settings.enabled) return missing === undefined ? `off: channels.${name}.enabled turns it on` : "off";
      const onboard = commandFor(config, "onboard");
      if (missing !== undefined) {
        throw new Error(
          `There is no ${labelOf(channel, missing)}. ${whereToPut(config, `channels.${name}.${missing}`)}, or run: ${onboard}`,
        );
      }
      const owners = db && countOwners(config, db, name);
      if (owners === 0 && !channel.noPairing) {
        problems.push(warning(`Nobody owns the bot here yet. For an invitation, run: ${onboard}`));
      }

      const seen = health?.channels[name];
      if (seen?.status === "down") {
        problems.push(error(seen.problem ?? "It has stopped receiving. Restart the gateway."));
      }

      const bot = live ? await channel.check(settings) : undefined;
      problems.push(...(bot?.advice.map(warning) ?? []));
      const state = seen?.status === "ok" ? "receiving" : (seen?.status ?? "on");
      return [
        state,
        bot && `${secretsLabel(channel)} accepted for ${bot.account}`,
        owners !== undefined && counted(owners, "owner"),
      ]
        .filter(Boolean)
        .join(", ");
    }),
  );
}
