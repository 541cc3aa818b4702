// The messages of a conversation, in one form for all providers. They are stored as JSON, so a field can be renamed
// only through a migration.
import { isRecord, parseIfJson } from "../lib/text/keys.ts";

export interface Text {
  type: "text";
  text: string;
  /** Written by nanobot for the model, such as the time or a skill's body, and not said by anyone. */
  note?: true;
  /** Who said it, where that is not simply the user: someone in a group, or the author of a forwarded message. */
  by?: string;
}

/** An image without its data. The store keeps the data separately, and loads it only for a request that shows it. */
export interface ImageInfo {
  type: "image";
  mediaType: "image/jpeg" | "image/png" | "image/gif" | "image/webp";
}

export interface Image extends ImageInfo {
  base64: string;
}

export interface ToolCall {
  type: "call";
  /** Unique in its conversation, and made of letters, digits, `_` and `-`. */
  id: string;
  name: string;
  /** The parsed arguments, or the raw text when it is not JSON. */
  input: unknown;
}

/** A provider-specific block, such as signed thinking. It is sent back unchanged to the model that wrote it, only. */
export interface Native {
  type: "native";
  model: string;
  block: unknown;
}

export type Content = Text | Image;

interface MayBeCopied {
  /** It is from the history that an API client has sent, so it is not recalled or remembered a second time. */
  copied?: true;
}

export interface UserMessage<Picture = Image> extends MayBeCopied {
  role: "user";
  content: (Text | Picture)[];
  /** The provider refused the messages since the model's last reply. Storing this message hides them from the model. */
  withdraws?: true;
}

export interface AssistantMessage extends MayBeCopied {
  role: "assistant";
  content: (Text | ToolCall | Native)[];
  /** Set when the model did not finish: it asked to go on, or ran out of output tokens. */
  unfinished?: "paused" | "cut";
}

/** The result of one tool call. Every call must have exactly one before the next request, or providers reject it. */
export interface ToolResult<Picture = Image> {
  role: "tool";
  callId: string;
  name: string;
  content: (Text | Picture)[];
  failed: boolean;
}

export type Message<Picture = Image> = UserMessage<Picture> | AssistantMessage | ToolResult<Picture>;

/** A message whose images may or may not have their data. */
export type AnyMessage = Message<ImageInfo>;

// Repairs lone surrogates (half an emoji), which would get every later request rejected once they are stored.
export function text(value: string): Text {
  return { type: "text", text: value.toWellFormed() };
}

/** A text block that nanobot writes for the model. It is not shown to the user as part of the chat. */
export function note(value: string): Text {
  return { ...text(value), note: true };
}

/** What was said in a message, without notes. */
export function textOf(message: Pick<AnyMessage, "content">): string {
  return message.content.flatMap((block) => (block.type === "text" && !block.note ? [block.text] : [])).join("\n\n");
}

export function isCopy(message: AnyMessage): boolean {
  return message.role !== "tool" && message.copied === true;
}

export function callsOf(message: AnyMessage): ToolCall[] {
  return message.role === "assistant" ? message.content.filter((block) => block.type === "call") : [];
}

/** Whether a message is the model's final reply: it calls no tool, and did not ask to go on. */
export function isAnswer(message: AnyMessage): boolean {
  return message.role === "assistant" && message.unfinished !== "paused" && callsOf(message).length === 0;
}

/** The calls of the last reply that have no result yet. */
export function unansweredCalls(messages: AnyMessage[]): ToolCall[] {
  const last = messages.findLastIndex((message) => message.role !== "tool");
  const answered = new Set(messages.slice(last + 1).map((result) => result.role === "tool" && result.callId));
  const reply = messages[last];
  return reply ? callsOf(reply).filter((call) => !answered.has(call.id)) : [];
}

/**
 * Parses a tool call's arguments. Returns the text itself if it is no JSON object, and the loop then refuses the call.
 */
export function parseArguments(json: string): unknown {
  const value = parseIfJson(json.trim() || "{}");
  return isRecord(value) ? value : json;
}
