// Turns a Discord message into an `Input`.
import { type APIAttachment, type APIMessage, type APIUser, MessageFlags, MessageType } from "discord.js";
import { attachmentKindOf, type Address, type Attachment, type Input, type Sender } from "../../domain/channel.ts";
import { MAX_TEXT } from "./markdown.ts";

/** Who the bot is where a message was written. */
export interface BotIdentity {
  me: string;
  group: boolean;
  /** The role that Discord made for the bot. It has the bot's name, so people pick it by mistake. */
  role?: string;
}

type Content = Partial<Pick<APIMessage, "content" | "embeds" | "attachments" | "sticker_items" | "flags">>;

export function addressOf(chat: string, group: boolean): Address {
  return { channel: "discord", chat, group };
}

export function toSender({ id, username, global_name: name }: APIUser): Sender {
  return { id, name: name ?? username, username };
}

/** Nothing for a system message, or for one from a bot. Live and fetched messages both arrive in the API's form. */
export function toInput(message: APIMessage, { me, group, role }: BotIdentity): Input | undefined {
  const { author, type, referenced_message: replied } = message;
  if (author.bot || author.system || (type !== MessageType.Default && type !== MessageType.Reply)) return undefined;

  let mentioned = false;
  const { content: written = "", mentions = [] } = message as Partial<APIMessage>;
  const content = written.replace(/<@[!&]?(\d+)>( ?)/g, (whole, id: string, space: string) => {
    const user = mentions.find((someone) => someone.id === id);
    if (id !== me && id !== role) return user ? `@${user.username}${space}` : whole;
    mentioned = true;
    return "";
  });
  const forward = message.message_snapshots?.[0]?.message;
  // The embeds of the message itself are only previews of its links.
  const text = [textOf({ ...message, content, embeds: [] }), forward && textOf(forward)].filter(Boolean).join("\n");
  const attachments = [message, forward, replied?.author.id === me ? undefined : replied].flatMap(attachmentsOf);
  if (!text && !attachments.length && !mentioned) return undefined;

  const quote = replied && textOf(replied);
  return {
    id: message.id,
    address: addressOf(message.channel_id, group),
    sender: toSender(author),
    text,
    addressed: !group || mentioned || replied?.author.id === me,
    quoted: replied && quote ? { from: toSender(replied.author).name, text: quote } : undefined,
    // Discord does not say who wrote it.
    forwardedFrom: forward && "someone",
    attachments,
    partial: written.length >= MAX_TEXT * 0.95,
  };
}

function textOf({ content = "", embeds = [], sticker_items: stickers = [] }: Content): string {
  const embedded = embeds.flatMap(({ title, description, fields = [] }) => [
    title,
    description,
    ...fields.map(({ name, value }) => `${name}: ${value}`),
  ]);
  return [content.trim(), ...embedded, ...stickers.map(({ name }) => `[Sticker: ${name}]`)].filter(Boolean).join("\n");
}

function attachmentsOf(message: Content | null | undefined): Attachment[] {
  const kindOf = ({ content_type: type = "" }: APIAttachment): Attachment["kind"] => {
    if ((message?.flags ?? 0) & MessageFlags.IsVoiceMessage) return "voice";
    return attachmentKindOf(type);
  };
  return (message?.attachments ?? []).map((file) => ({
    kind: kindOf(file),
    name: file.filename,
    size: file.size,
    source: file.url,
  }));
}
