// Reads the words and files out of each type of Feishu message.
import { decodeXML } from "entities";
import type { Attachment } from "../../domain/channel.ts";
import { isRecord, parseIfJson } from "../../lib/text/keys.ts";

/** A message, in the form that the API's listings have. An event is brought into the same form. */
export interface Message {
  message_id: string;
  chat_id: string;
  msg_type: string;
  create_time: string;
  root_id?: string;
  parent_id?: string;
  thread_id?: string;
  /** The bundle of forwarded messages that this one is in. */
  upper_message_id?: string;
  deleted?: boolean;
  sender: { id: string; sender_type: string; sender_name?: string };
  body?: { content: string };
  mentions?: { key: string; id: string; name: string }[];
}

/** What the types of message, and the elements of a post, have between them. */
interface Fields {
  tag?: string;
  text?: string;
  title?: string;
  content?: Fields[][];
  href?: string;
  language?: string;
  user_id?: string;
  user_name?: string;
  emoji_type?: string;
  image_key?: string;
  file_key?: string;
  file_name?: string;
  name?: string;
  latitude?: string;
  longitude?: string;
  summary?: unknown;
}

export interface MessageContent {
  text: string;
  attachments: Attachment[];
}

/** `botIds` are the ids under which the bot is mentioned. Such a mention is left out. */
export function contentOf(message: Message, botIds: string[]): MessageContent {
  const { message_id: id, msg_type: type, mentions = [] } = message;
  const parsed = parseIfJson(message.body?.content ?? "");
  const fields: Fields = isRecord(parsed) ? parsed : {};
  const attachments: Attachment[] = [];

  function attach(kind: Attachment["kind"], name: string, key: string | undefined): string {
    const route = `im/v1/messages/${id}/resources/${encodeURIComponent(key ?? "")}`;
    if (key) attachments.push({ kind, name, source: `${route}?type=${kind === "photo" ? "image" : "file"}` });
    return "";
  }

  /** For a message, and for an element of a post. */
  function read(tag: string | undefined, own: Fields): string {
    switch (tag) {
      case "post": {
        // A post that a program sent has its content under a language.
        const { title, content = [] } = own.content ? own : ((Object.values(own).find(isRecord) ?? {}) as Fields);
        return [title ?? [], content.map((line) => line.map((each) => read(each.tag, each)).join(""))]
          .flat()
          .join("\n");
      }
      case "a":
        return own.text && own.text !== own.href ? `${own.text} (${own.href})` : (own.href ?? "");
      case "at":
        if (own.user_id?.startsWith("@_")) return own.user_id;
        return botIds.includes(own.user_id ?? "") ? "" : `@${own.user_name ?? own.user_id}`;
      case "code_block":
        return `\`\`\`${own.language?.toLowerCase() ?? ""}\n${own.text?.trimEnd()}\n\`\`\``;
      case "emotion":
        return `[${own.emoji_type}]`;
      case "image":
      case "img":
        return attach("photo", "image", own.image_key);
      case "audio":
        return attach("voice", "voice.ogg", own.file_key);
      case "file":
      case "media":
        return attach("file", own.file_name ?? "video.mp4", own.file_key);
      case "location":
        return `[Location: ${own.name} (${own.latitude}, ${own.longitude})]`;
      case "interactive":
        return wordsIn(own).join("\n");
      default:
        return own.text ?? (own === fields ? `[${[tag, ...wordsIn({ text: own.summary })].join(": ")}]` : "");
    }
  }

  const text = read(type, fields).replace(/(@_user_\d+|@_all)( ?)/g, (whole, key: string, space: string) => {
    const person = key === "@_all" ? { id: "", name: "all" } : mentions.find((each) => each.key === key);
    if (!person) return whole;
    return botIds.includes(person.id) ? "" : `@${person.name}${space}`;
  });
  return { text: text.trim(), attachments };
}

/** The visible words of a card, wherever its layout has them. */
function wordsIn(node: unknown): string[] {
  if (typeof node !== "object" || node === null) return [];
  return Object.entries(node).flatMap(([key, value]) => {
    if (key === "config") return [];
    if (typeof value !== "string") return wordsIn(value);
    return value && ["content", "text", "title"].includes(key) ? decodeXML(value.replaceAll("&nbsp;", " ")) : [];
  });
}
