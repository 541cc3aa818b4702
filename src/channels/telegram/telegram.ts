// The Telegram channel: sending, files, the menu, and the check of a token. `poll.ts` receives.
import { isAbsolute } from "node:path";
import type { InlineKeyboardMarkup } from "grammy/types";
import { InputFile } from "grammy/web";
import {
  ChannelError,
  type ChannelLimits,
  type Address,
  type Button,
  type Channel,
  type Part,
} from "../../domain/channel.ts";
import type { Logger } from "../../lib/log.ts";
import type { BotCheck } from "../definition.ts";
import { downloadFile } from "../download.ts";
import { splitReply } from "../markdown/split.ts";
import { fitMenu, type MenuRules } from "../menu.ts";
import { apiSignal, connect, type TelegramSettings } from "./api.ts";
import { MAX_TEXT, TELEGRAM_HTML, withoutMentions } from "./html.ts";
import { readLocalFile } from "./local-file.ts";
import { createListen } from "./poll.ts";
import { trackSupergroups } from "./supergroups.ts";

const LIMITS = {
  perSecond: 30,
  updateMs: { direct: 1000, group: 3000 },
  typingMs: 5000,
  textLength: MAX_TEXT,
  nonceMs: 0,
  reconnectMs: 10_000,
  downloadBytes: 20 * 2 ** 20,
  uploadBytes: 50 * 2 ** 20,
} satisfies ChannelLimits;
/** Telegram does not document its limit on a whole menu. People report refusals from about 5,000 characters. */
const MENU_RULES: MenuRules = { dash: "_", maxDescription: 256, maxBytes: 4000 };
const MAX_PHOTO_BYTES = 10 * 2 ** 20;

/** To show a link's preview, Telegram would fetch a URL that the model chose. */
const NO_LINK_PREVIEW = { link_preview_options: { is_disabled: true } };

// The direct chat with a user has the user's id.
const idOf = ({ chat }: Address): number => Number(chat.replace(/^@/, ""));
const topicOf = ({ thread }: Address): { message_thread_id?: number } =>
  thread ? { message_thread_id: Number(thread) } : {};
const textOf = ({ formatted, plain }: Part): string => formatted ?? withoutMentions(plain);
const modeOf = ({ formatted }: Part): { parse_mode?: "HTML" } =>
  formatted === undefined ? {} : { parse_mode: "HTML" };

/** A message's id is its number, with the supergroup in front if it went there in place of the address's own chat. */
function locateMessage(address: Address, messageId: string): [chat: number, message: number] {
  const [message, chat = idOf(address)] = messageId.split(":").toReversed();
  return [Number(chat), Number(message)];
}

function keyboardOf(buttons: Button[] = []): { reply_markup?: InlineKeyboardMarkup } {
  const row = buttons.map(({ label, data }) => ({ text: label, callback_data: data }));
  return row.length > 0 ? { reply_markup: { inline_keyboard: [row] } } : {};
}

function isRejection(error: unknown, reason = ""): boolean {
  return error instanceof ChannelError && error.fault === "rejected" && error.message.includes(reason);
}

export function openTelegram(settings: TelegramSettings, log: Logger): Channel {
  const supergroups = trackSupergroups();
  const { call, fetch, filesUrl } = connect(settings, supergroups.record);
  const chatOf = (address: Address): number => supergroups.currentId(idOf(address));
  return {
    name: "telegram",
    limits: LIMITS,
    listen: createListen(call, supergroups, log),
    render: (text, format) => splitReply(text, TELEGRAM_HTML, format),

    async send(address, part, { buttons, silent }) {
      const options = { ...topicOf(address), ...modeOf(part), ...NO_LINK_PREVIEW, ...keyboardOf(buttons) };
      const chat = chatOf(address);
      const sent = await call((api) =>
        api.sendMessage(chat, textOf(part), { ...options, disable_notification: silent }),
      );
      return chat === idOf(address) ? String(sent.message_id) : `${chat}:${sent.message_id}`;
    },

    async sendFile(address, { name, bytes }, _nonce, caption) {
      const options = { ...topicOf(address), ...(caption && { caption }) };
      // grammY writes the name into a header as it is.
      const file = (): InputFile => new InputFile(bytes, name.replace(/[\p{Cc}";\\]/gu, "_"));
      if (/\.(jpe?g|png|webp)$/i.test(name) && bytes.length <= MAX_PHOTO_BYTES) {
        try {
          await call((api) => api.sendPhoto(chatOf(address), file(), options), "upload");
          return;
        } catch (error) {
          // A picture that is too long or too large for a photo can still be a document.
          if (!isRejection(error)) throw error;
        }
      }
      await call((api) => api.sendDocument(chatOf(address), file(), options), "upload");
    },

    async edit(address, messageId, part, buttons) {
      const options = { ...modeOf(part), ...NO_LINK_PREVIEW, ...keyboardOf(buttons) };
      try {
        await call((api) => api.editMessageText(...locateMessage(address, messageId), textOf(part), options));
      } catch (error) {
        if (!isRejection(error, "message is not modified")) throw error;
      }
    },

    async remove(address, messageId) {
      await call((api) => api.deleteMessage(...locateMessage(address, messageId)));
    },

    async deleteInput({ id, edits }) {
      const [chat = "", message] = (edits ?? id).split(":");
      await call((api) => api.deleteMessage(chat, Number(message)));
    },

    async draft(address, draftId, part) {
      const options = { ...topicOf(address), ...modeOf(part), can_stop: true };
      await call((api) => api.sendMessageDraft(chatOf(address), draftId, textOf(part), options));
    },

    async typing(address) {
      await call((api) => api.sendChatAction(chatOf(address), "typing", topicOf(address)));
    },

    async download({ source }, signal) {
      const { file_path: path } = await call((api) => api.getFile(source, apiSignal(signal)));
      if (path && isAbsolute(path)) return readLocalFile(path, settings.token, LIMITS.downloadBytes, signal);
      return downloadFile(fetch, `${filesUrl}/${path}`, LIMITS.downloadBytes, signal);
    },

    async setMenu(entries) {
      const commands = fitMenu(entries, MENU_RULES).map(({ name, description }) => ({ command: name, description }));
      await call((api) => api.setMyCommands(commands));
    },
  };
}

/** It does not poll, so a running gateway is left undisturbed. */
export async function checkTelegram(settings: TelegramSettings): Promise<BotCheck> {
  const me = await connect(settings).call((api) => api.getMe());
  const privacy =
    "Privacy mode is on, so in groups the bot gets only commands and replies, not mentions: send /setprivacy to @BotFather, choose Disable, and add the bot to the group again.";
  return {
    account: `@${me.username}`,
    link: `https://t.me/${me.username}`,
    advice: me.can_join_groups && !me.can_read_all_group_messages ? [privacy] : [],
  };
}
