// The gateway's life as a process: it takes the lock, starts its parts, and stops them again.
import { once } from "node:events";
import { join } from "node:path";
import { openLiveAssistant, type SharedParts, type LiveAssistant } from "../assistant/app.ts";
import { clearAbandonedWork } from "../assistant/queue/owners.ts";
import { startSchedule } from "../assistant/schedule/schedule.ts";
import { enabledChannels } from "../config/channels.ts";
import { readConfig, type Config, type ConfigOptions } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { useZoneOf } from "../config/timezone.ts";
import { watchConfig, type ConfigWatch } from "../config/watch.ts";
import type { Channel } from "../domain/channel.ts";
import type { Health } from "../domain/health.ts";
import { ConflictError, describeError, OperationError } from "../lib/errors.ts";
import { openLogger, type Logger } from "../lib/log.ts";
import { holdProgramFiles } from "../lib/program-files.ts";
import { readableStack } from "../lib/stack.ts";
import { manage } from "../manage/operations.ts";
import type { TerminalRequest, TerminalSession, TerminalView } from "../manage/terminal/types.ts";
import { requireAccess, resolveModel } from "../models/resolve.ts";
import { SkillWatcher } from "../skills/watcher.ts";
import { GATEWAY_LOCK, lock, type Release } from "../store/lock.ts";
import { openStore } from "../store/open.ts";
import { isStoreFault, type StoreError } from "../store/store-error.ts";
import { supervise } from "../store/supervised.ts";
import { ServerPool } from "../tools/mcp/pool.ts";
import { serveControl, type ControlHandlers } from "./control-server.ts";
import { followConfig } from "./follow-config.ts";
import { DRAIN_MS, startGateway } from "./gateway.ts";
import { healthWhenDamaged, healthWithTrouble } from "./health.ts";
import { keepHeapSmall } from "./heap.ts";
import { openHttp } from "./http/listener.ts";
import type { Services } from "./http/route.ts";
import { openChannel } from "./open-channel.ts";
import { watchForProposals } from "./proposals.ts";
import { rememberOwnerChat, tellOwnerOfDamage, watchStore } from "./store-watch.ts";

/** `status` holds the lock for an instant when it looks for a gateway. */
const LOCK_WAIT_MS = 300;

export interface DaemonOptions extends Omit<ConfigOptions, "cwd"> {
  verbose?: true;
  /** In place of gateway.port. */
  port?: number;
  /** `origin` is where the console is served, unless its port is taken. */
  onStarted?(origin: string | undefined): void;
}

/** Runs until `stop` aborts. */
export async function runDaemon(
  { verbose, port, onStarted, ...place }: DaemonOptions,
  stop: AbortSignal,
): Promise<void> {
  const stopped = once(stop, "abort").then(() => undefined);
  // A copy, since the config's time zone is put into the process's own.
  const env = { ...process.env };
  const load = (): Config => readUsableConfig(place, env);
  let config = load();
  useZoneOf(config);
  let secrets = findSecrets(config);
  const release = await becomeTheGateway(config);
  holdProgramFiles(join(config.paths.state, "program"));
  const log = await openLogger(verbose ? "debug" : "info", (line) => secrets.mask(line));
  // Node would print these itself, with any secret that they hold.
  process.on("uncaughtException", (error) => {
    log.error({ stack: readableStack(error) }, `Crashed: ${describeError(error)}`);
    process.exit(1);
  });
  for (const warning of config.findings.warnings) log.warn({}, warning);
  const channels = await Promise.all(enabledChannels(config).map((name) => openChannel(config, name, log)));
  if (channels.length === 0) log.info({}, "No chat app is set up, so the bot answers only in nanobot console");

  let damage: StoreError | undefined;
  const watch = watchConfig(config, place, load);
  const health = (): Health => (bot && !damage ? bot.health() : healthWhenDamaged(damage));
  function services(): Services {
    if (damage || !bot) throw damage;
    return bot.services;
  }
  const http = openHttp({ settings: () => config.gateway, health, services, log });
  const serveHttp = (): Promise<string | undefined> => http.serveAt(config.gateway.host, port ?? config.gateway.port);
  function onEdit(live: LiveAssistant): void {
    ({ config, secrets } = live);
    useZoneOf(config);
    void serveHttp();
  }
  const bot = await startBot(config, watch, channels, log, onEdit).catch((error: unknown) => {
    if (!isStoreFault(error, "damaged")) throw error;
    damage = error;
  });

  const handlers: ControlHandlers = {
    status: async () => ({
      health: health(),
      configProblem: damage ? undefined : bot?.configProblem(),
      origin: await serveHttp(),
    }),
    wake: async () => (damage ? undefined : bot?.wake()),
    async runJob(job) {
      if (damage) throw damage;
      return bot?.runJob(job);
    },
    openTerminal: async (request, view) => (damage ? undefined : bot?.openTerminal(request, view)),
  };
  const control = await serveControl(config.paths.state, handlers, log).catch((error: unknown) => {
    log.warn({}, `Commands cannot reach this gateway, and will work by themselves: ${describeError(error)}`);
  });
  const origin = await serveHttp();
  log.info({ health: origin && `${origin}/health` }, "gateway started");
  onStarted?.(origin);

  damage ??= await Promise.race([stopped, bot?.damaged]);
  if (damage) {
    // Work that was done now would be lost with the restore, so new messages stay with the platforms. The process
    // stays too: a supervisor would only start it again, and nobody would learn what is wrong.
    log.error({}, damage.message);
    void tellOwnerOfDamage(config, bot?.channels() ?? channels, damage, log);
    const stayingUp = setInterval(() => {}, 2 ** 30);
    await Promise.all([bot?.stop(), stopped]);
    clearInterval(stayingUp);
  }
  log.info({}, "gateway stopping");
  await http.close();
  const terminalsEnded = control?.close(DRAIN_MS);
  await (damage ? terminalsEnded : bot?.stop(terminalsEnded));
  release();
}

/** Throws if the config leaves the gateway with no model to ask. */
function readUsableConfig(place: ConfigOptions, env: NodeJS.ProcessEnv): Config {
  const config = readConfig(place, env);
  requireAccess(config, resolveModel(config).endpoint);
  return config;
}

async function becomeTheGateway({ paths }: Config): Promise<Release> {
  const deadline = AbortSignal.timeout(LOCK_WAIT_MS);
  try {
    return await lock(paths.state, GATEWAY_LOCK, deadline);
  } catch (error) {
    if (!deadline.aborted) throw error;
    throw new ConflictError(
      `A gateway is already running for ${paths.config}. Stop it, or give this one its own --config.`,
    );
  }
}

/** Everything that needs the database. */
interface Bot extends Omit<ControlHandlers, "status"> {
  services: Services;
  health(): Health;
  channels(): Channel[];
  configProblem(): string | undefined;
  /** Resolves when the database turns out to be damaged. */
  damaged: Promise<StoreError | undefined>;
  /** The database is closed only after `otherUsers` has resolved. */
  stop(otherUsers?: Promise<void>): Promise<void>;
}

async function startBot(
  config: Config,
  watch: ConfigWatch,
  channels: Channel[],
  log: Logger,
  onEdit: (live: LiveAssistant) => void,
): Promise<Bot> {
  const db = supervise(openStore(config, { asGateway: true }), log);
  const shared: SharedParts = { db, log, servers: new ServerPool(), manage, skillWatcher: new SkillWatcher() };
  const assistant = await openLiveAssistant(config, watch, shared);
  assistant.configListeners.add(() => onEdit(assistant));
  const gateway = startGateway(assistant, channels);
  const follower = followConfig(assistant, watch, gateway);
  // Its start is a write, and whatever keeps that from being made has been logged.
  const schedule = db
    .whenWritable(() => {
      clearAbandonedWork(assistant);
      return startSchedule(assistant, gateway.queue);
    })
    .catch(() => undefined);
  const restoreHeap = keepHeapSmall();
  const watching = new AbortController();
  const storeWatch = watchStore(assistant, watching.signal);
  const proposals = watchForProposals(assistant, gateway.queue.frontend, watching.signal);

  async function runJob(job: string): Promise<number | undefined> {
    const started = await schedule;
    if (!started) throw new OperationError("The gateway's schedule has not started. Its log says why.");
    await db.whenWritable(() => clearAbandonedWork(assistant));
    return (await started.runNow(job))?.id;
  }

  return {
    services: { assistant, gateway, runJob },
    health: () => healthWithTrouble(gateway.health(), db.trouble()),
    channels: gateway.channels,
    configProblem() {
      assistant.reload();
      const problem = watch.problem();
      return problem && assistant.secrets.mask(problem);
    },
    damaged: Promise.race([db.damaged, storeWatch]),
    async wake() {
      assistant.reload();
      await follower.idle();
      gateway.wake();
    },
    runJob,
    // The gateway would wait for the database in silence. By itself, the terminal tells its user what is wrong.
    openTerminal: async (request, view) => (db.trouble() ? undefined : hostTerminal(request, config.env, shared, view)),
    async stop(otherUsers) {
      restoreHeap();
      watching.abort();
      const deadline = setTimeout(db.stopWaiting, DRAIN_MS);
      const scheduleStopped = schedule.then((started) => started?.stop());
      await Promise.all([scheduleStopped, follower.stop().then(gateway.stop), storeWatch, proposals, otherUsers]);
      clearTimeout(deadline);
      rememberOwnerChat(assistant.config, db);
      await assistant.close();
      shared.skillWatcher?.close();
      db.close();
    },
  };
}

/**
 * Gives nothing when the turns would not be what they are in the terminal's own process: this process does not see the
 * terminal's folders, as in a container or a locked-down service, or it is in another time zone.
 */
async function hostTerminal(
  request: TerminalRequest,
  env: NodeJS.ProcessEnv,
  shared: SharedParts,
  view: TerminalView,
): Promise<TerminalSession | undefined> {
  const { openTerminalSession, terminalConfig } = await import("../manage/terminal/session.ts");
  const load = (): Config => terminalConfig(request, env);
  let first: Config;
  try {
    first = load();
  } catch {
    // The terminal has just read the same config without fault.
    return undefined;
  }
  if (JSON.stringify(first.paths) !== JSON.stringify(request.paths)) return undefined;
  if (!first.agents.defaults.timezone && request.env.TZ !== env.TZ) return undefined;
  return openTerminalSession(request, { first, load }, shared, view);
}
