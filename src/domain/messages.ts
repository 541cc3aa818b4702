export interface Text {
  type: "text";
  text: string;
  /** Written by nanobot for the model, such as the time or a skill's body, and not said by anyone. */
  note?: true;
  /** Who said it, where that is not simply the user: someone in a group, or the author of a forwarded message. */
  by?: string;
}

/** An image without its data, which the store keeps apart and reads only for a request that shows it. */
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

/** A model's own block, such as signed thinking. It goes back verbatim to that model, and to no other. */
export interface Native {
  type: "native";
  model: string;
  block: unknown;
}

export type Content = Text | Image;

export interface UserMessage<Picture = Image> {
  role: "user";
  content: (Text | Picture)[];
  /** The provider refused what has come since the model last spoke, so that is not shown to it again. */
  withdraws?: true;
}

export interface AssistantMessage {
  role: "assistant";
  content: (Text | ToolCall | Native)[];
  /** Set when the model did not finish: it asked to go on, or ran out of output tokens. */
  unfinished?: "paused" | "cut";
}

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

// Half an emoji, once stored, would have every later request rejected.
export function text(value: string): Text {
  return { type: "text", text: value.toWellFormed() };
}

export function note(value: string): Text {
  return { ...text(value), note: true };
}

/** What was said in a message, without notes. */
export function textOf(message: Pick<AnyMessage, "content">): string {
  return message.content.flatMap((block) => (block.type === "text" && !block.note ? [block.text] : [])).join("\n\n");
}

export function callsOf(message: AnyMessage): ToolCall[] {
  return message.role === "assistant" ? message.content.filter((block) => block.type === "call") : [];
}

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

/** A tool call's arguments from their streamed text: an object, or else the text, which the loop will not run. */
export function parseArguments(json: string): unknown {
  try {
    const value: unknown = JSON.parse(json.trim() || "{}");
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : json;
  } catch {
    return json;
  }
}
