import { join } from "node:path";
import { InvalidArgumentError, type Command } from "commander";
import { closeAssistant, openAssistant } from "../assistant/app.ts";
import { startSchedule } from "../assistant/schedule/schedule.ts";
import { whereToPut, type Config } from "../config/config.ts";
import { CHANNEL_NAMES } from "../config/schema.ts";
import { findSecrets } from "../config/secrets.ts";
import type { Channel } from "../domain/channel.ts";
import type { Health } from "../domain/health.ts";
import { startGateway } from "../gateway/gateway.ts";
import { healthWhenDamaged, healthWithTrouble, serveHealth } from "../gateway/health.ts";
import { keepHeapSmall } from "../gateway/heap.ts";
import { rememberOwnerChat, tellOwnerOfDamage, watchStore } from "../gateway/store-watch.ts";
import { describeError, UsageError } from "../lib/errors.ts";
import { openLogger, type Logger, type LogLevel } from "../lib/log.ts";
import { holdProgramFiles } from "../lib/program-files.ts";
import { readableStack } from "../lib/stack.ts";
import { requireAccess, resolveModel } from "../models/resolve.ts";
import { GATEWAY_LOCK, lock, type Release } from "../store/lock.ts";
import { openStore } from "../store/open.ts";
import { isStoreFault, type StoreError } from "../store/store-error.ts";
import { supervise } from "../store/supervised.ts";
import { configOf } from "./io.ts";
import { defineService } from "./service.ts";

/** `status` holds the lock for an instant when it looks for a gateway. */
const LOCK_WAIT_MS = 300;
/** As long as a stop gives running turns. */
const WRITE_WAIT_AT_STOP_MS = 3000;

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
  const stopped = new Promise<undefined>((resolve) => {
    for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => resolve(undefined));
  });
  const release = await becomeTheGateway(config);
  holdProgramFiles(join(config.paths.state, "program"));
  const level = options.verbose ? "debug" : "info";
  const log = await openLogger(level, findSecrets(config).mask);
  // Node would print these itself, with any secret that they hold.
  process.on("uncaughtException", (error) => {
    log.error({ stack: readableStack(error) }, `Crashed: ${describeError(error)}`);
    process.exit(1);
  });
  for (const warning of config.findings.warnings) log.warn({}, warning);
  const channels = await openChannels(config, log);

  let damage: StoreError | undefined;
  const bot = await startBot(config, channels, level, log).catch((error: unknown) => {
    if (!isStoreFault(error, "damaged")) throw error;
    damage = error;
  });
  const health = (): Health => (bot && !damage ? bot.health() : healthWhenDamaged(damage));
  log.info({ health: await startHealthServer(config, options, health, log) }, "gateway started");

  damage ??= await Promise.race([stopped, bot?.damaged]);
  if (damage) {
    // Work that was done now would be lost with the restore, so new messages stay with the platforms. The process
    // stays too: a supervisor would only start it again, and nobody would learn what is wrong.
    log.error({}, damage.message);
    void tellOwnerOfDamage(config, channels, damage, log);
    const stayingUp = setInterval(() => {}, 2 ** 30);
    await Promise.all([bot?.stop(), stopped]);
    clearInterval(stayingUp);
  }
  log.info({}, "gateway stopping");
  if (!damage) await bot?.stop();
  release();
  // A request that is still on its way must not hold up the stop.
  process.exit(0);
}

interface Bot {
  health(): Health;
  /** Resolves when the database turns out to be damaged. */
  damaged: Promise<StoreError | undefined>;
  stop(): Promise<void>;
}

/** Starts everything that needs the database. */
async function startBot(config: Config, channels: Channel[], level: LogLevel, log: Logger): Promise<Bot> {
  const db = supervise(openStore(config), log);
  const assistant = await openAssistant(config, level, db);
  const gateway = startGateway(assistant, channels);
  // Its start is a write, and whatever keeps that from being made has been logged.
  const schedule = db.whenWritable(() => startSchedule(assistant, gateway.queue)).catch(() => undefined);
  const restoreHeap = keepHeapSmall();
  const watching = new AbortController();
  const watch = watchStore(config, db, log, watching.signal);
  return {
    health: () => healthWithTrouble(gateway.health(), db.trouble()),
    damaged: Promise.race([db.damaged, watch]),
    async stop() {
      restoreHeap();
      watching.abort();
      const patience = setTimeout(db.stopWaiting, WRITE_WAIT_AT_STOP_MS);
      await Promise.all([schedule.then((started) => started?.stop()), gateway.stop(), watch]);
      clearTimeout(patience);
      rememberOwnerChat(config, db);
      await closeAssistant(assistant);
    },
  };
}

/** Returns the address of /health. The bot runs without it when the port is taken. */
async function startHealthServer(
  { gateway: { host, port } }: Config,
  options: Options,
  health: () => Health,
  log: Logger,
): Promise<string | undefined> {
  const server = await serveHealth(host, options.port ?? port, health).catch((error: unknown) => {
    log.warn({}, `/health is not served: ${describeError(error)}. Choose another port with gateway.port or --port.`);
  });
  const address = server?.address();
  return typeof address === "object" && address ? `http://${host}:${address.port}/health` : undefined;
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
