import { afterAll, onTestFinished } from "vitest";
import { openDiscord } from "../../src/channels/discord/discord.ts";
import { channelNamed } from "../../src/channels/registry.ts";
import { openTelegram } from "../../src/channels/telegram/telegram.ts";
import { configSchema } from "../../src/config/schema.ts";
import type { Address, Channel, Input, Listener, Sender } from "../../src/domain/channel.ts";
import { silentLogger } from "../../src/lib/log.ts";
import { type DiscordOptions, startDiscord } from "../fakes/discord.ts";
import { type Dovecot, startDovecot } from "../fakes/dovecot.ts";
import { type EmailOptions, startEmail } from "../fakes/email.ts";
import { type FeishuOptions, startFeishu } from "../fakes/feishu.ts";
import { type SlackOptions, startSlack } from "../fakes/slack.ts";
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
    saveCursor: (key, value) => ((store.cursors[key] = value), changed()),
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

/** Opens a channel as the gateway does. `reopen` gives it afresh, as after a restart. */
async function opened(name: string, fake: { config: object; close(): Promise<void> }, config: object) {
  onTestFinished(fake.close);
  const settings = configSchema.parse({ channels: { [name]: { ...fake.config, ...config } } }).channels[name];
  const logged: string[] = [];
  const write = (_fields: object, message: string) => (logged.push(message), changed());
  const reopen = () => channelNamed(name).open(settings, { debug: write, info: write, warn: write, error: write });
  const check = () => channelNamed(name).check(settings);
  return { channel: (await reopen()) as Required<Channel>, reopen, check, logged, store: createStore() };
}

export async function onSlack(options: SlackOptions = {}, config: object = {}) {
  const fake = await startSlack(options);
  const chat = fake.direct();
  const address: Address = { channel: "slack", chat: chat.id, group: false };
  return { fake, chat, address, group: fake.channel(), ...(await opened("slack", fake, config)) };
}

export async function onFeishu(options: FeishuOptions = {}, config: object = {}) {
  const fake = await startFeishu(options);
  const chat = fake.direct();
  const address: Address = { channel: "feishu", chat: chat.user.id, group: false };
  return { fake, chat, address, group: fake.group(), ...(await opened("feishu", fake, config)) };
}

/** One serves all the tests of a file, each with a mailbox of its own. */
let dovecot: Promise<Dovecot> | undefined;
afterAll(async () => (await dovecot)?.close());

export async function onEmail(options: EmailOptions = {}, config: object = {}) {
  const fake = await startEmail(await (dovecot ??= startDovecot()), options);
  const chat = fake.thread();
  const address: Address = { channel: "email", chat: chat.id, group: false };
  // Dovecot takes half a second to announce a mail.
  return { fake, chat, address, ...(await opened("email", fake, { pollIntervalSeconds: 0.1, ...config })) };
}
