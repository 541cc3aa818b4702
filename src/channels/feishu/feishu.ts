// The Feishu channel: sending, files, and the check of an app. `listen.ts` receives.
import type { Address, Channel, ChannelLimits, OutgoingFile, Part } from "../../domain/channel.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import type { Logger } from "../../lib/log.ts";
import type { BotCheck } from "../definition.ts";
import { downloadFile } from "../download.ts";
import { beforePosting, ignoreRefusal } from "../faults.ts";
import { splitReply } from "../markdown/split.ts";
import { connect, type FeishuSettings } from "./api.ts";
import { type CardMessage, cardOf, openCards } from "./cards.ts";
import { CARD_MARKDOWN, MAX_TEXT, withoutTags } from "./markdown.ts";

const LIMITS = {
  // Feishu allows 1,000 calls a minute.
  perSecond: 15,
  updateMs: { direct: 600, group: 600 },
  textLength: MAX_TEXT,
  // Feishu drops a repeated send for an hour.
  nonceMs: 55 * MINUTE_MS,
  reconnectMs: 30_000,
  downloadBytes: 50 * 2 ** 20,
  uploadBytes: 30 * 2 ** 20,
} satisfies ChannelLimits;
const MAX_IMAGE_BYTES = 10 * 2 ** 20;
/** The `activate_status` of an app that has been published and approved. */
const ACTIVE = 2;

/** Each type of message is edited in its own way, so the id that the gateway keeps is `type:message:card`. */
function parseId(id: string): CardMessage & { isText: boolean } {
  const [type, message = "", card] = id.split(":");
  return { isText: type === "text", message, card };
}

const textOf = ({ plain }: Part): string => JSON.stringify({ text: withoutTags(plain) });

export async function openFeishu(settings: FeishuSettings, log: Logger): Promise<Channel> {
  const api = connect(settings);
  const { call } = api;
  const cards = openCards(call);
  // Only listening needs the SDK, and a check does without it.
  const { createListen } = await import("./listen.ts");

  /** Given a `uuid` that it saw in the last hour, Feishu returns the first message and posts no second. */
  async function post({ chat, thread }: Address, type: string, content: string, uuid: string): Promise<string> {
    const message = { msg_type: type, content, uuid };
    const idType = chat.startsWith("ou_") ? "open_id" : "chat_id";
    type Sent = { msg_type: string; message_id: string };
    const sent = await (thread
      ? call<Sent>("POST", `im/v1/messages/${thread}/reply`, { ...message, reply_in_thread: true })
      : call<Sent>("POST", `im/v1/messages?receive_id_type=${idType}`, { ...message, receive_id: chat }));
    return `${sent.msg_type}:${sent.message_id}`;
  }

  /** Gives the type and the content of a message that shows the file. */
  async function upload({ name, bytes }: OutgoingFile): Promise<[type: string, content: string]> {
    async function put(type: string, fields: Record<string, string>): Promise<[string, string]> {
      const form = new FormData();
      for (const [key, value] of Object.entries(fields)) form.set(key, value);
      form.set(type, new Blob([bytes]), name);
      return [type, JSON.stringify(await call("POST", `im/v1/${type}s`, form))];
    }
    const isImage = /\.(png|jpe?g|gif|webp)$/i.test(name) && bytes.length <= MAX_IMAGE_BYTES;
    const image = isImage ? await put("image", { image_type: "message" }).catch(ignoreRefusal) : undefined;
    return image ?? put("file", { file_type: "stream", file_name: name });
  }

  return {
    name: "feishu",
    limits: LIMITS,
    listen: createListen(settings, api, log),
    render: (text, format) => splitReply(text, CARD_MARKDOWN, format),

    async send(address, part, { nonce, buttons = [], streams }) {
      if (part.formatted === undefined && buttons.length === 0) return post(address, "text", textOf(part), nonce);
      const card = streams ? await cards.create(part) : undefined;
      if (!card) return post(address, "interactive", cardOf(part, buttons), nonce);
      const content = JSON.stringify({ type: "card", data: { card_id: card } });
      return `${await post(address, "interactive", content, nonce)}:${card}`;
    },

    stream: (_address, id, part) => cards.stream(parseId(id), part),

    async edit(_address, id, part, buttons) {
      const target = parseId(id);
      if (!target.isText) return cards.replace(target, part, buttons);
      await call("PUT", `im/v1/messages/${target.message}`, { msg_type: "text", content: textOf(part) });
    },

    remove: (_address, id) => call("DELETE", `im/v1/messages/${parseId(id).message}`),

    // Feishu allows this only in a group that the bot owns or administers.
    async deleteInput({ id }) {
      await call("DELETE", `im/v1/messages/${id}`);
    },

    async markWorking({ id }) {
      const route = `im/v1/messages/${id}/reactions`;
      const body = { reaction_type: { emoji_type: settings.reactEmoji } };
      const { reaction_id: reaction } = await call<{ reaction_id: string }>("POST", route, body);
      return () => call("DELETE", `${route}/${reaction}`);
    },

    async sendFile(address, file, nonce, caption) {
      const [type, content] = await beforePosting(upload(file));
      // A file's message has no place for words.
      if (caption) await beforePosting(post(address, "text", textOf({ plain: caption }), `${nonce}c`));
      await post(address, type, content, nonce);
    },

    download: ({ source }, signal) => downloadFile(api.fetchFile, source, LIMITS.downloadBytes, signal),
  };
}

/** It opens no socket, so a running gateway goes on getting every event. */
export async function checkFeishu(settings: FeishuSettings): Promise<BotCheck> {
  const { app_name: name, activate_status: status = ACTIVE } = await connect(settings).bot();
  const site = settings.domain === "lark" ? "applink.larksuite.com" : "applink.feishu.cn";
  return {
    account: name,
    link: `https://${site}/client/bot/open?appId=${settings.appId}`,
    advice: status === ACTIVE ? [] : ["The app is not active yet. Publish a version, and have your admin approve it."],
  };
}
