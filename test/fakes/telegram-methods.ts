// The Bot API methods that change what a chat shows.
import { inspectImage } from "./images.ts";
import { demand, hasLoneSurrogate, Refusal, type Upload } from "./server.ts";
import { BLANK, type Button, type Room, type Shown, toApi, type User } from "./telegram-chat.ts";
import { type Entity, parseHtml } from "./telegram-html.ts";

export interface Params {
  chat_id?: number | string;
  message_id?: number;
  message_thread_id?: number;
  text?: string;
  caption?: string;
  parse_mode?: string;
  entities?: Entity[];
  rich_message?: { markdown?: string; html?: string };
  reply_markup?: { inline_keyboard?: Button[][] };
  reply_parameters?: { message_id: number; allow_sending_without_reply?: boolean };
  link_preview_options?: { is_disabled?: boolean };
  draft_id?: number;
  offset?: number;
  limit?: number;
  timeout?: number;
  allowed_updates?: string[];
  commands?: { command: string; description: string }[];
  [field: string]: unknown;
}

export type Method = (params: Params, files: Map<string, Upload>) => unknown;

export class GroupUpgraded extends Refusal {
  supergroup: number;

  constructor(supergroup: number) {
    super("Bad Request: group chat was upgraded to a supergroup chat");
    this.supergroup = supergroup;
  }
}

export function check(ok: unknown, problem: string): asserts ok {
  demand(ok, `Bad Request: ${problem}`);
}

function buttonsOf({ reply_markup }: Params): Button[] {
  const buttons = reply_markup?.inline_keyboard?.flat() ?? [];
  for (const { callback_data: data, url } of buttons) {
    check(url ?? (data && Buffer.byteLength(data) <= 64), "BUTTON_DATA_INVALID");
  }
  return buttons;
}

export function chatMethods(bot: User, rooms: Map<number, Room>, settings: { formatting: boolean; retain: boolean }) {
  function content(params: Params, kind: "message" | "caption" | "draft") {
    const { rich_message: rich, parse_mode: mode } = params;
    const raw = rich?.markdown ?? rich?.html ?? (kind === "caption" ? params.caption : params.text) ?? "";
    check(!hasLoneSurrogate(raw), "strings must be encoded in UTF-8");
    check(!mode || mode.toUpperCase() === "HTML", "unsupported parse_mode: this fake reads only HTML");
    check(settings.formatting || !(mode || rich), "can't parse entities: formatting is switched off");
    const { text, entities } = mode ? parseHtml(raw) : { text: raw, entities: params.entities ?? [] };
    check(kind !== "message" || text.trim(), "message text is empty");
    const limit = rich ? 32_768 : kind === "caption" ? 1024 : 4096;
    const fits = text.length <= limit && (rich || Buffer.byteLength(raw) <= 32_768);
    check(fits, kind === "caption" ? "message caption is too long" : "message is too long");
    const format: Shown["format"] = rich ? "rich" : mode ? "html" : "plain";
    const preview = !params.link_preview_options?.is_disabled;
    return { text, raw, format, entities, preview, buttons: buttonsOf(params) };
  }

  function roomOf({ chat_id, message_thread_id: topic }: Params): Room {
    const room = rooms.get(Number(chat_id));
    check(room, "chat not found");
    if (room.upgradedTo) throw new GroupUpgraded(room.upgradedTo);
    demand(!room.blocked, "Forbidden: bot was blocked by the user", 403);
    check(topic == null || room.topics.has(topic), "message thread not found");
    return room;
  }

  function endDraft(room: Room, topic: number | undefined) {
    const draft = room.drafts.findLast((earlier) => earlier.topic === topic);
    if (draft) draft.live = false;
  }

  function post(params: Params, file?: Shown["file"]) {
    const room = roomOf(params);
    const { message_thread_id: topic, reply_parameters: reply } = params;
    const found = !reply || reply.allow_sending_without_reply || room.messages.has(reply.message_id);
    check(found, "message to be replied not found");
    const body = { ...BLANK, ...content(params, file ? "caption" : "message"), file, replyTo: reply?.message_id };
    const shown: Shown = {
      ...body,
      id: ++room.lastId,
      chatId: room.chat.id,
      topic,
      from: bot,
      silent: params.disable_notification === true,
    };
    room.messages.set(shown.id, shown);
    endDraft(room, topic);
    if (!settings.retain) {
      for (const id of room.messages.keys()) if (room.messages.size > 100) room.messages.delete(id);
      room.drafts.length = 0;
    }
    return toApi(room, shown);
  }

  function edit(params: Params, change: Partial<Shown>) {
    const room = roomOf(params);
    const shown = room.messages.get(Number(params.message_id));
    check(shown, "message to edit not found");
    check(shown.from === bot, "message can't be edited");
    const look = ({ text, entities, buttons }: Shown) => JSON.stringify([text.trim(), entities, buttons]);
    check(look(shown) !== look({ ...shown, ...change }), "message is not modified: the content is exactly the same");
    return toApi(room, Object.assign(shown, change, { edits: shown.edits + 1 }));
  }

  function draft(params: Params) {
    const room = roomOf(params);
    check(room.chat.type === "private", "drafts are for private chats only");
    check(params.draft_id, "draft_id must be non-zero");
    const { text } = content(params, "draft");
    endDraft(room, params.message_thread_id);
    room.drafts.push({
      id: params.draft_id,
      topic: params.message_thread_id,
      text,
      live: true,
      canStop: params.can_stop === true,
    });
    return true;
  }

  const upload =
    (kind: "photo" | "document", megabytes: number): Method =>
    (params, files) => {
      const file = files.get(String(params[kind]).replace("attach://", "")) ?? files.get(kind);
      check(file, `there is no ${kind} in the request`);
      check(file.data.length, "file must be non-empty");
      demand(file.data.length <= megabytes * 2 ** 20, "Request Entity Too Large", 413);
      check(kind !== "photo" || inspectImage(file.data), "IMAGE_PROCESS_FAILED");
      return post(params, { ...file, kind });
    };

  return {
    sendMessage: (params) => post(params),
    sendRichMessage: (params) => post(params),
    sendMessageDraft: draft,
    sendRichMessageDraft: draft,
    sendPhoto: upload("photo", 10),
    sendDocument: upload("document", 50),
    editMessageText: (params) => edit(params, content(params, "message")),
    editMessageReplyMarkup: (params) => edit(params, { buttons: buttonsOf(params) }),
    deleteMessage(params) {
      check(roomOf(params).messages.delete(Number(params.message_id)), "message to delete not found");
      return true;
    },
    sendChatAction(params) {
      roomOf(params).typing++;
      return true;
    },
  } satisfies Record<string, Method>;
}
