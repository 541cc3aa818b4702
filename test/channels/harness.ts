import { onTestFinished } from "vitest";
import { openDiscord } from "../../src/channels/discord/discord.ts";
import { openTelegram } from "../../src/channels/telegram/telegram.ts";
import { configSchema } from "../../src/config/schema.ts";
import type { Address, Channel, Input, Listener, Sender } from "../../src/domain/channel.ts";
import { silentLogger } from "../../src/lib/log.ts";
import { type DiscordOptions, startDiscord } from "../fakes/discord.ts";
import { startTelegram, type TelegramOptions } from "../fakes/telegram.ts";
import { changed, until } from "../fakes/until.ts";

/** Stands in for the rest of the gateway. Its store outlives a `listen`, as the real one outlives a restart. */
export function createStore() {
  const store = {
    inputs: [] as Input[],
    presses: [] as { sender: Sender; data: string }[],
    cursors: {} as Record<string, string>,
    moves: [] as string[][],
    people: [] as { id: string; chat?: string }[],
    strangers: [] as string[],
    beats: 0,
    /** The text of a message that cannot be stored. */
    refuses: undefined as string | undefined,
    texts: () => store.inputs.map(({ text }) => text),
    receives: (text: string) => until(() => store.inputs.find((input) => input.text === text)),
    holds: (count: number) => until(() => store.inputs.length >= count && store.inputs),
    /** Resolves once the channel is up, or has given up. */
    async listen(channel: Channel) {
      const stop = new AbortController();
      const before = store.beats;
      const ended = channel.listen(listener, stop.signal).catch((error: unknown) => error);
      const close = () => (stop.abort(), ended);
      onTestFinished(() => stop.abort());
      await Promise.race([ended, until(() => store.beats > before)]);
      return { ended, close };
    },
  };
  const listener: Listener = {
    receive(input) {
      if (input.text === store.refuses) throw new Error("The disk is full");
      store.inputs.push(JSON.parse(JSON.stringify(input)));
      changed();
    },
    press(sender, data) {
      store.presses.push({ sender, data });
      return "Allowed.";
    },
    moved: (from, to) => void store.moves.push([from, to]),
    admits: ({ id }) => !store.strangers.includes(id),
    people: () => store.people,
    alive: () => (store.beats++, changed()),
    cursors: () => store.cursors,
    saveCursor: (key, value) => void (store.cursors[key] = value),
  };
  return store;
}

export async function onTelegram(options: TelegramOptions = {}, config: object = {}) {
  const fake = await startTelegram(options);
  onTestFinished(() => fake.close());
  const { telegram } = configSchema.parse({ channels: { telegram: { ...fake.config, ...config } } }).channels;
  const settings = { ...telegram, token: telegram.token! };
  const chat = fake.direct();
  const address: Address = { channel: "telegram", chat: String(chat.id), group: false };
  const channel = openTelegram(settings, silentLogger);
  return { fake, settings, channel, chat, address, store: createStore(), group: fake.group() };
}

export async function onDiscord(options: DiscordOptions = {}, config: object = {}) {
  const fake = await startDiscord(options);
  onTestFinished(() => fake.close());
  const { discord } = configSchema.parse({ channels: { discord: { ...fake.config, ...config } } }).channels;
  const settings = { ...discord, token: discord.token! };
  const chat = fake.direct();
  const address: Address = { channel: "discord", chat: chat.id, group: false };
  const channel = openDiscord(settings, silentLogger);
  return { fake, settings, channel, chat, address, store: createStore(), group: fake.channel() };
}
