export interface Text {
  type: "text";
  text: string;
  /** Written by nanobot for the model, such as the time or a skill's body, and not said by anyone. */
  note?: true;
  /** Who said it, where that is not simply the user: someone in a group, or the author of a forwarded message. */
  by?: string;
}

export interface Image {
  type: "image";
  mediaType: "image/jpeg" | "image/png" | "image/gif" | "image/webp";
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

export interface UserMessage {
  role: "user";
  content: Content[];
  /** The provider refused what has come since the model last spoke, so that is not shown to it again. */
  withdraws?: true;
}

export interface AssistantMessage {
  role: "assistant";
  content: (Text | ToolCall | Native)[];
  /** Set when the model did not finish: it asked to go on, or ran out of output tokens. */
  unfinished?: "paused" | "cut";
}

export interface ToolResult {
  role: "tool";
  callId: string;
  name: string;
  content: Content[];
  failed: boolean;
}

export type Message = UserMessage | AssistantMessage | ToolResult;

// Half an emoji, once stored, would have every later request rejected.
export function text(value: string): Text {
  return { type: "text", text: value.toWellFormed() };
}

export function note(value: string): Text {
  return { ...text(value), note: true };
}

/** What was said in a message, without notes. */
export function textOf(message: Pick<Message, "content">): string {
  return message.content.flatMap((block) => (block.type === "text" && !block.note ? [block.text] : [])).join("\n\n");
}

export function callsOf(message: Message): ToolCall[] {
  return message.role === "assistant" ? message.content.filter((block) => block.type === "call") : [];
}

export function isAnswer(message: Message): boolean {
  return message.role === "assistant" && message.unfinished !== "paused" && callsOf(message).length === 0;
}

/** The calls of the last reply that have no result yet. */
export function unansweredCalls(messages: Message[]): ToolCall[] {
  const last = messages.findLastIndex((message) => message.role !== "tool");
  const answered = new Set(messages.slice(last + 1).map((result) => result.role === "tool" && result.callId));
  const reply = messages[last];
  return reply ? callsOf(reply).filter((call) => !answered.has(call.id)) : [];
}
