import { InvalidArgumentError, type Command } from "commander";
import { closeAssistant, openAssistant } from "../app.ts";
import type { Channel } from "../channels/channel.ts";
import { whereToPut, type Config } from "../config/config.ts";
import { CHANNEL_NAMES } from "../config/schema.ts";
import { describeError, UsageError } from "../errors.ts";
import { startGateway } from "../gateway/gateway.ts";
import { serveHealth } from "../gateway/health.ts";
import { keepHeapSmall } from "../gateway/heap.ts";
import type { Logger } from "../log.ts";
import { requireAccess, resolveModel } from "../models/resolve.ts";
import { startSchedule } from "../schedule/schedule.ts";
import { GATEWAY_LOCK, lock, type Release } from "../store/lock.ts";
import { configOf } from "./io.ts";
import { defineService } from "./service.ts";

/** `status` holds the lock for an instant when it looks for a gateway. */
const LOCK_WAIT_MS = 300;

interface Options {
  verbose?: true;
  port?: number;
}

export function define(command: Command): void {
  command
    .option("--verbose", "log more")
    .option("-p, --port <number>", "the port of /health (default: gateway.port)", parsePort)
    .action((options: Options) => runGateway(configOf(command, { project: false, quiet: true }), options));
  defineService(command);
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("A port is a number up to 65535.");
}

export async function runGateway(config: Config, options: Options = {}): Promise<void> {
  requireAccess(config, resolveModel(config).endpoint);
  const stopped = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  const assistant = await openAssistant(config, options.verbose ? "debug" : "info");
  const { log } = assistant;
  const release = await becomeTheGateway(config);
  // Node would print these itself, with any secret that they hold.
  process.on("uncaughtException", (error) => {
    log.error({ stack: error.stack }, `Crashed: ${describeError(error)}`);
    process.exit(1);
  });
  for (const warning of config.findings.warnings) log.warn({}, warning);

  const gateway = startGateway(assistant, await openChannels(config, log));
  const schedule = startSchedule(assistant, gateway.queue);
  const restoreHeap = keepHeapSmall();
  const { host } = config.gateway;
  const port = options.port ?? config.gateway.port;
  const server = await serveHealth(host, port, gateway.health).catch((error: unknown) => {
    log.warn({}, `/health is not served: ${describeError(error)}. Choose another port with gateway.port or --port.`);
  });
  const address = server?.address();
  log.info(
    { health: typeof address === "object" && address ? `http://${host}:${address.port}/health` : undefined },
    "gateway started",
  );

  await stopped;
  restoreHeap();
  log.info({}, "gateway stopping");
  await Promise.all([schedule.stop(), gateway.stop()]);
  await closeAssistant(assistant);
  release();
  // A request that is still on its way must not hold up the stop.
  process.exit(0);
}

async function becomeTheGateway({ paths }: Config): Promise<Release> {
  const patience = AbortSignal.timeout(LOCK_WAIT_MS);
  try {
    return await lock(paths.state, GATEWAY_LOCK, patience);
  } catch (error) {
    if (!patience.aborted) throw error;
    throw new Error(`A gateway is already running for ${paths.config}. Stop it, or give this one its own --config.`);
  }
}

/** A channel's library is loaded only when the channel is on. */
async function openChannels(config: Config, log: Logger): Promise<Channel[]> {
  const channels: Channel[] = [];
  for (const name of CHANNEL_NAMES.filter((each) => config.channels[each].enabled)) {
    const { token } = config.channels[name];
    if (!token) {
      throw new UsageError(
        `channels.${name} is enabled but has no token. ${whereToPut(config, `channels.${name}.token`)}.`,
      );
    }
    channels.push(
      name === "telegram"
        ? (await import("../channels/telegram/telegram.ts")).openTelegram({ ...config.channels.telegram, token }, log)
        : (await import("../channels/discord/discord.ts")).openDiscord({ ...config.channels.discord, token }, log),
    );
  }
  if (channels.length === 0) log.warn({}, "No channel is enabled, so nobody can reach the bot. Run: nanobot onboard");
  return channels;
}
