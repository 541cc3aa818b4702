// What the model would be sent next in a conversation. Nothing is sent, and nothing is added to the conversation.
import { terminalOrigin } from "../assistant/access/terminal.ts";
import type { Assistant } from "../assistant/assistant.ts";
import { workFromText } from "../assistant/commands/commands.ts";
import { Conversation } from "../assistant/history/conversation.ts";
import { prepareTurn } from "../assistant/turn/context.ts";
import { composeUserTurn } from "../assistant/turn/user-message.ts";
import type { Message } from "../domain/messages.ts";
import { estimateTokens } from "../domain/tokens.ts";
import type { ToolSpec } from "../domain/tool.ts";

export interface ContextPreview {
  model: string;
  system: string;
  tools: ToolSpec[];
  messages: Message[];
  /** One for each section of the system prompt, then "tools", "messages" and "total". Tokens are estimated. */
  sizes: { name: string; bytes: number; tokens: number }[];
  /** What had to be cut or left out. */
  warnings: string[];
}

/** With `message`, that is added as the owner's next message. */
export async function previewContext(
  assistant: Assistant,
  { session, message }: { session: string; message?: string },
): Promise<ContextPreview> {
  const origin = terminalOrigin(assistant.db, session);
  const work = workFromText(origin, message ?? "");
  const conversation = new Conversation(assistant.db, origin.conversation, origin.audience);
  const turn = await prepareTurn(assistant, work, conversation);
  const { system, sections, shortfall, changes } = turn.prefix;
  const messages = conversation.messages(changes);
  if (message) {
    const entry = { id: 0, owner: "gateway" as const, work, at: Date.now(), attempts: 0, turn: undefined };
    const frontend = { download: () => Promise.reject(new Error("the terminal has no attachments")) };
    const { signal } = new AbortController();
    const next = await composeUserTurn(assistant, turn, { entries: [entry], opens: true }, frontend, signal);
    messages.push(next.message);
  }

  const tools = turn.offered;
  const parts = [
    ...sections,
    { name: "tools", text: JSON.stringify(tools) },
    { name: "messages", text: messagesAsText(messages) },
  ];
  const total = { name: "total", text: parts.map(({ text }) => text).join("") };
  const sizes = [...parts, total].map(({ name, text }) => ({
    name,
    bytes: Buffer.byteLength(text),
    tokens: estimateTokens(text),
  }));
  const warnings = [...turn.sources.warnings, ...(shortfall ? [shortfall] : [])];
  return { model: turn.model.id, system, tools, messages, sizes, warnings };
}

/** The text whose size is reported for the messages. Images and thinking are only named. */
export function messagesAsText(messages: Message[]): string {
  const blockAsText = (block: Message["content"][number]): string => {
    if (block.type === "text") return block.text;
    if (block.type === "call") return `${block.name} ${JSON.stringify(block.input)}`;
    return block.type === "native" ? "[thinking]" : "[image]";
  };
  return messages.map(({ role, content }) => `[${role}]\n${content.map(blockAsText).join("\n")}`).join("\n\n");
}
