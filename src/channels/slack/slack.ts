// The Slack channel: sending, files, and the check of its tokens. `listen.ts` receives.
import { type Address, type Channel, ChannelError, type ChannelLimits, type Input } from "../../domain/channel.ts";
import type { Fetch } from "../../lib/http/fetch.ts";
import type { Logger } from "../../lib/log.ts";
import type { BotCheck } from "../definition.ts";
import { downloadFile } from "../download.ts";
import { ExplainedRefusal, httpFailure, beforePosting, unreachable } from "../faults.ts";
import { splitReply } from "../markdown/split.ts";
import { connect, fetchHistory, type SlackSettings, fetchThread } from "./api.ts";
import { SCOPES } from "./definition.ts";
import { createListen } from "./listen.ts";
import { contentOf, DIALECTS, MAX_TEXT } from "./rich-text.ts";

const LIMITS = {
  perSecond: 10,
  // Slack allows about 50 edits a minute.
  updateMs: { direct: 1500, group: 1500 },
  textLength: MAX_TEXT,
  nonceMs: 0,
  reconnectMs: 30_000,
  // Slack takes 1 GB, but a file is held in memory and in the outbox.
  downloadBytes: 50 * 2 ** 20,
  uploadBytes: 50 * 2 ** 20,
} satisfies ChannelLimits;
const UPLOAD_MS = 300_000;
const CANNOT_DELETE =
  "Slack does not let me delete your message. Please delete it yourself, since it holds a key. " +
  "`/nanobot secret …` leaves no message behind.";

/** Undefined for a slash command, which leaves no message in the chat. */
function messageOf({ id, edits }: Input): { channel?: string; timestamp: string } | undefined {
  const [channel, timestamp] = (edits ?? id).split(":");
  return timestamp ? { channel, timestamp } : undefined;
}

export function openSlack(settings: SlackSettings, log: Logger): Channel {
  const api = connect(settings);
  const { call, fetch } = api;
  const chatOf = async ({ chat }: Address): Promise<string> =>
    chat.startsWith("@") ? beforePosting(api.directChat(chat.slice(1))) : chat;

  /** Returns the file's id. Nobody sees it until it is shared. */
  async function upload(filename: string, bytes: Uint8Array): Promise<string> {
    type Slot = { upload_url: string; file_id: string };
    const slot = await call<Slot>("files.getUploadURLExternal", { filename, length: bytes.length });
    const request = { method: "POST", body: bytes, signal: AbortSignal.timeout(UPLOAD_MS) };
    const { ok, status, body } = await fetch(slot.upload_url, request).catch((error: unknown) => {
      throw unreachable("Slack", error);
    });
    await body?.cancel();
    if (!ok) throw httpFailure("Slack", status);
    return slot.file_id;
  }

  return {
    name: "slack",
    limits: LIMITS,
    listen: createListen(settings, api, log),
    render: (text, format = "markdown") => splitReply(text, DIALECTS[format], format),

    async send(address, part, { nonce, buttons }) {
      const place = { channel: await chatOf(address), thread_ts: address.thread };
      return (await call<{ ts: string }>("chat.postMessage", { ...place, ...contentOf(part, buttons, nonce) })).ts;
    },

    async findSent(address, nonce, since = Infinity) {
      const chat = await chatOf(address);
      const messages = await (address.thread
        ? fetchThread(call, chat, address.thread)
        : fetchHistory(call, chat, since));
      return messages.find(({ blocks }) => blocks?.[0]?.block_id === nonce)?.ts;
    },

    async edit(address, ts, part, buttons) {
      await call("chat.update", { channel: await chatOf(address), ts, ...contentOf(part, buttons) });
    },

    async remove(address, ts) {
      await call("chat.delete", { channel: await chatOf(address), ts });
    },

    deleteInput: async (input) => messageOf(input) && CANNOT_DELETE,

    async markWorking(input) {
      const message = messageOf(input);
      if (!message) return async () => {};
      const reaction = { ...message, name: settings.reactEmoji };
      await call("reactions.add", reaction).catch((error: unknown) => {
        // A turn that a restart interrupted has left its mark.
        if (!(error instanceof ExplainedRefusal && error.code === "already_reacted")) throw error;
      });
      return () => call("reactions.remove", reaction);
    },

    async sendFile(address, { name, bytes }, _nonce, caption) {
      const place = { channel_id: await chatOf(address), thread_ts: address.thread };
      const files = [{ id: await beforePosting(upload(name, bytes)), title: name }];
      await call("files.completeUploadExternal", { ...place, files, initial_comment: caption });
    },

    async download({ source }, signal) {
      type Info = { file: { url_private_download?: string } };
      const url = (await call<Info>("files.info", { file: source })).file.url_private_download;
      // The request carries the token, and a file from another service may name any address.
      if (!url || !isSlackOrigin(new URL(url), settings)) {
        throw new ChannelError("rejected", "It is kept by another service, and not by Slack.");
      }
      const headers = { authorization: `Bearer ${settings.botToken}` };
      const withToken: Fetch = (target, init) => fetch(target, { ...init, headers });
      return downloadFile(withToken, url, LIMITS.downloadBytes, signal);
    },
  };
}

function isSlackOrigin({ origin }: URL, { apiRoot }: SlackSettings): boolean {
  return /^https:\/\/[\w.-]+\.slack(-gov)?\.com$/.test(origin) || origin === (apiRoot && new URL(apiRoot).origin);
}

/** It opens no socket, so a running gateway goes on getting every event. */
export async function checkSlack(settings: SlackSettings): Promise<BotCheck> {
  const api = connect(settings);
  type Identity = {
    user: string;
    user_id: string;
    url: string;
    bot_id?: string;
    response_metadata: { scopes?: string[] };
  };
  const { user, user_id: id, url, bot_id: bot, response_metadata: granted } = await api.call<Identity>("auth.test");
  if (!bot) {
    throw new ChannelError("setup", "That is a person's token. Put the bot's (xoxb-…) in channels.slack.botToken.");
  }
  await api.socketUrl();
  const lacking = SCOPES.filter((scope) => granted.scopes?.includes(scope) === false);
  const advice = `The app lacks ${lacking.join(", ")}. Add that under OAuth & Permissions, and install the app again.`;
  return { account: `@${user}`, link: `${url}team/${id}`, advice: lacking.length > 0 ? [advice] : [] };
}
