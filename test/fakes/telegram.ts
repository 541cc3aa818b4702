// A loopback Bot API, with the users' side of it for tests to play.
import { mkdirSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { dirname, join } from "node:path";
import { createPlatform, TooManyRequests } from "./platform.ts";
import { demand, type Incoming, parseForm, Refusal, sendJson, serve } from "./server.ts";
import { type Link, type Room, TelegramChat, type Update, type User } from "./telegram-chat.ts";
import { chatMethods, check, GroupUpgraded, type Method, type Params } from "./telegram-methods.ts";
import { changed, until } from "./until.ts";

export type { Shown, TelegramChat, User } from "./telegram-chat.ts";
export { parseHtml } from "./telegram-html.ts";

export const ALICE: User = { id: 1001, first_name: "Alice", username: "alice" };
export const BOB: User = { id: 1002, first_name: "Bob", username: "bob" };

export interface TelegramOptions {
  token?: string;
  /** False refuses every formatted message. */
  formatting?: boolean;
  /** True answers 429 past 30 sends and edits in a second. */
  rateLimit?: boolean;
  /** True reports privacy mode as on. Group messages are delivered all the same. */
  privacy?: boolean;
  /** True makes polls fail with 409 until the webhook is deleted. */
  webhook?: boolean;
  /** Plays a server that runs with --local: it keeps files in this folder, names them by path, and serves none. */
  localFolder?: string;
  /** A header that the test's proxy adds. Requests without it are refused. */
  proxyHeader?: string;
  /** False keeps no calls and only the last 100 messages of a chat, for long runs. */
  retain?: boolean;
}

/** A multipart body carries these as JSON text. */
const JSON_FIELDS = ["chat_id", "message_thread_id", "reply_markup", "reply_parameters"];

export async function startTelegram(options: TelegramOptions = {}) {
  const settings = {
    token: "7000001:fake-telegram-token-for-tests-000000",
    formatting: true,
    retain: true,
    ...options,
  };
  const bot = { id: 7_000_001, is_bot: true, first_name: "nanobot", username: "nano_test_bot" };
  const { perform, ...platform } = createPlatform<Params>(settings.retain);
  const rooms = new Map<number, Room>();
  const files = new Map<string, { data: Buffer; path: string; size: number }>();
  const openQueries = new Set<string>();
  /** Updates that the next poll gets whatever its offset. */
  const repeats = new Set<Update>();
  const state = {
    /** Updates that the bot has not acknowledged. */
    pending: [] as Update[],
    commands: [] as NonNullable<Params["commands"]>,
    /** Set it lower to play the restart of ids after an idle week. */
    nextUpdateId: 500_001,
    /** Whether a long poll is waiting. */
    polling: false,
  };
  let allowed: string[] = [];
  let endPoll: ((conflict?: Refusal) => void) | undefined;
  let sendTimes: number[] = [];
  let serial = 0;

  function enqueue(update: Update): Update {
    if (allowed.length && !allowed.some((kind) => kind in update)) return update;
    if (!state.pending.includes(update)) state.pending.push(update);
    // Updates pushed in one tick arrive in one batch.
    queueMicrotask(() => state.pending.length && endPoll?.());
    return update;
  }

  const link: Link = {
    bot,
    nextId: () => String(++serial),
    push(update: { callback_query?: { id: string } }) {
      if (update.callback_query) openQueries.add(update.callback_query.id);
      return enqueue({ update_id: state.nextUpdateId++, ...update });
    },
    store(data, name, size = data.length) {
      const id = `file${++serial}`;
      files.set(id, { data, size, path: name.replace("/", `/${id}_`) });
      return { file_id: id, file_unique_id: `unique-${id}`, file_size: size };
    },
  };

  async function getUpdates({ offset = 0, limit = 100, timeout, allowed_updates }: Params, response: ServerResponse) {
    demand(!settings.webhook, "Conflict: can't use getUpdates method while webhook is active", 409);
    endPoll?.(new Refusal("Conflict: terminated by other getUpdates request", 409));
    allowed = allowed_updates ?? allowed;
    // Telegram ignores an offset far beyond its newest update.
    if (offset < 0) state.pending = state.pending.slice(offset);
    else if (offset <= state.nextUpdateId + 10) {
      state.pending = state.pending.filter((update) => update.update_id >= offset || repeats.has(update));
    }
    if (timeout && !state.pending.length) {
      await new Promise<void>((resolve, reject) => {
        const end = (conflict?: Refusal) => {
          clearTimeout(timer);
          if (endPoll === end) [endPoll, state.polling] = [undefined, false];
          if (conflict) reject(conflict);
          else resolve();
        };
        const timer = setTimeout(end, timeout * 1000);
        [endPoll, state.polling] = [end, true];
        response.prependListener("close", () => end());
      });
    }
    const batch = state.pending.slice(0, limit);
    for (const update of batch) repeats.delete(update);
    return batch;
  }

  const methods: Record<string, Method> = {
    ...chatMethods(bot, rooms, settings),
    getMe: () => ({ ...bot, can_join_groups: true, can_read_all_group_messages: !settings.privacy }),
    getMyCommands: () => state.commands,
    deleteWebhook({ drop_pending_updates }) {
      settings.webhook = false;
      if (drop_pending_updates) state.pending = [];
      return true;
    },
    getFile({ file_id }) {
      const file = files.get(String(file_id));
      check(file, "invalid file_id");
      const file_path = settings.localFolder ? join(settings.localFolder, settings.token, file.path) : file.path;
      if (settings.localFolder) {
        mkdirSync(dirname(file_path), { recursive: true });
        writeFileSync(file_path, file.data);
      } else check(file.size <= 20 * 2 ** 20, "file is too big");
      return { file_id, file_unique_id: `unique-${String(file_id)}`, file_size: file.size, file_path };
    },
    setMyCommands({ commands = [] }) {
      check(commands.length <= 100, "BOT_COMMANDS_TOO_MUCH");
      // Undocumented, but measured by people whose menus were refused.
      const descriptions = commands.map(({ description }) => description).join("");
      check(
        descriptions.length <= 4000 && Buffer.byteLength(JSON.stringify(commands)) <= 7750,
        "BOT_COMMANDS_TOO_MUCH",
      );
      for (const { command, description } of commands) {
        check(/^[a-z0-9_]{1,32}$/.test(command), "BOT_COMMAND_INVALID");
        check(description?.trim() && description.length <= 256, "BOT_COMMAND_DESCRIPTION_INVALID");
      }
      state.commands = commands;
      return true;
    },
    answerCallbackQuery({ callback_query_id, text = "" }) {
      check(text.length <= 200, "MESSAGE_TOO_LONG");
      check(openQueries.delete(String(callback_query_id)), "query is too old or query ID is invalid");
      return true;
    },
  };

  function pace() {
    const now = performance.now();
    sendTimes = sendTimes.filter((at) => now - at < 1000);
    if (sendTimes.length >= 30) throw new TooManyRequests(1);
    sendTimes.push(now);
  }

  async function handle(request: Incoming, response: ServerResponse) {
    const [, download, token, name = ""] = /^(\/file)?\/bot([^/]*)\/(.*)/.exec(request.url.pathname) ?? [];
    const { fields, files: uploads } = parseForm(request);
    for (const field of uploads.size ? JSON_FIELDS : []) fields[field] &&= JSON.parse(fields[field] as string);
    const result = await perform(download ? "download" : name, download ? { path: name } : fields, response, () => {
      const { proxyHeader } = settings;
      demand(!proxyHeader || request.headers[proxyHeader], "Forbidden: the request bypassed the proxy", 403);
      demand(token === settings.token, "Unauthorized", 401);
      if (download) {
        const file = [...files.values()].find(({ path }) => path === name);
        demand(file && !settings.localFolder, "Not Found", 404);
        return file.data;
      }
      if (name === "getUpdates") return getUpdates(fields, response);
      demand(Object.hasOwn(methods, name), "Not Found", 404);
      if (settings.rateLimit && /^(send|edit)(?!ChatAction)/.test(name)) pace();
      return methods[name]!(fields, uploads);
    });
    if (download) response.end(result);
    else sendJson(response, 200, { ok: true, result });
  }

  const { url, close } = await serve((request, response) =>
    handle(request, response).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      const parameters =
        error instanceof TooManyRequests
          ? { retry_after: error.retryAfter }
          : error instanceof GroupUpgraded
            ? { migrate_to_chat_id: error.supergroup }
            : undefined;
      sendJson(response, error.status, { ok: false, error_code: error.status, description: error.message, parameters });
    }),
  );

  function open(chat: Room["chat"], user: User): TelegramChat {
    const room = rooms.get(chat.id) ?? {
      chat,
      messages: new Map(),
      drafts: [],
      topics: new Set(),
      lastId: 0,
      typing: 0,
    };
    rooms.set(chat.id, room);
    return new TelegramChat(link, room, user);
  }

  return Object.assign(state, platform, {
    url,
    close,
    until,
    bot,
    token: settings.token,
    /** The options, which a test may change while the server runs. */
    settings,
    /** The product's `channels.telegram`, open to Alice. */
    config: { enabled: true, token: settings.token, apiRoot: url, allowFrom: [String(ALICE.id)] },
    /** Waits until the bot is polling. */
    connected: () => until(() => state.polling),
    direct: (user = ALICE) => open({ id: user.id, type: "private", first_name: user.first_name }, user),
    group: (id = -1_001_000_000_001, title = "Family") => open({ id, type: "supergroup", title }, ALICE),
    /** A group of the kind that Telegram upgrades, as when it is made public or given topics. */
    basicGroup: (id = -4001, title = "Family") => open({ id, type: "group", title }, ALICE),
    /** Makes a supergroup of a group. Unannounced, its two service messages have expired before the bot could poll. */
    upgrade(group: TelegramChat, { id = -1_001_000_000_002, announced = true } = {}) {
      const supergroup = open({ id, type: "supergroup", title: "Family" }, ALICE);
      rooms.get(group.id)!.upgradedTo = id;
      if (announced) {
        group.send("", { extra: { text: undefined, migrate_to_chat_id: id } });
        supergroup.send("", { extra: { text: undefined, migrate_from_chat_id: group.id } });
      }
      return supergroup;
    },
    /** Delivers an update of any other kind. */
    push: (update: object) => link.push(update),
    /** Delivers an update once more, under the same id. */
    redeliver(update: Update) {
      repeats.add(enqueue(update));
      changed();
    },
  });
}

export type FakeTelegram = Awaited<ReturnType<typeof startTelegram>>;
