// What most stories begin with: a scratch home, a scripted model, and perhaps a chat platform. All end with the test.
import { onTestFinished } from "vitest";
import { startAnthropic } from "../fakes/anthropic.ts";
import { startDiscord } from "../fakes/discord.ts";
import { createHome } from "../fakes/home.ts";
import { startTelegram } from "../fakes/telegram.ts";

type Json = Record<string, unknown>;

const isTable = (value: unknown): value is Json => typeof value === "object" && value !== null && !Array.isArray(value);

export function merge(base: Json, more: Json): Json {
  const merged = { ...base };
  for (const [key, value] of Object.entries(more)) {
    merged[key] = isTable(value) && isTable(base[key]) ? merge(base[key], value) : value;
  }
  return merged;
}

/** Closes a fake when the test ends. */
export function closing<T extends { close(): unknown }>(fake: T): T {
  onTestFinished(async () => {
    await fake.close();
  });
  return fake;
}

export interface WorldOptions {
  config?: Json;
  env?: Record<string, string | undefined>;
  model?: Parameters<typeof startAnthropic>[0];
}

/** A user at a terminal. `configure` adds to the config. */
export async function terminalWorld(options: WorldOptions = {}) {
  const model = closing(await startAnthropic(options.model));
  let config = merge({ providers: { anthropic: { retryDelayS: 0.001 } }, gateway: { port: 0 } }, options.config ?? {});
  const home = createHome({ env: { ...model.env, ...options.env }, config });
  onTestFinished(() => home.remove());
  return {
    model,
    home,
    configure: (more: Json) => home.configure((config = merge(config, more))),
    ask: (message: string, ...args: string[]) => home.run(["agent", "-m", message, ...args]),
    /** Starts the gateway, and waits until it has said so. */
    async gateway() {
      const running = home.start(["gateway"]);
      await running.prints("gateway started");
      return running;
    },
  };
}

/** The same with Telegram set up and Alice as the owner. `chat` is her direct chat. The gateway is not yet started. */
export async function telegramWorld(options: WorldOptions = {}) {
  const telegram = closing(await startTelegram());
  const config = merge({ channels: { telegram: telegram.config } }, options.config ?? {});
  return { ...(await terminalWorld({ ...options, config })), telegram, chat: telegram.direct() };
}

export async function discordWorld(options: WorldOptions = {}) {
  const discord = closing(await startDiscord());
  const config = merge({ channels: { discord: discord.config } }, options.config ?? {});
  return { ...(await terminalWorld({ ...options, config })), discord, chat: discord.direct() };
}
