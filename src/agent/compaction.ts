import type { Recap } from "../store/conversations.ts";
import type { StoredMessage } from "../store/messages.ts";
import { clip, clipMiddle } from "../text/clip.ts";
import { fill } from "../text/fill.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { Conversation } from "./conversation.ts";
import { text, textOf, type Message } from "./messages.ts";
import type { Model } from "./model.ts";
import instructions from "./summarise.md";
import { transcribe } from "./transcript.ts";

const IMAGE_TOKENS = 1600;
/** The shares of the messages' present size that stay as they are, become the summary, and quote the user. */
const KEPT_SHARE = 0.25;
const SUMMARY_SHARE = 0.15;
const QUOTED_SHARE = 0.1;
const MAX_SUMMARY_TOKENS = 3000;
const MAX_QUOTED_TOKENS = 2000;
const MAX_QUOTE = 400;

export function tokensIn(messages: Message[]): number {
  let tokens = 0;
  for (const block of messages.flatMap((message): Message["content"][number][] => message.content)) {
    if (block.type === "image") tokens += IMAGE_TOKENS;
    else tokens += estimateTokens(block.type === "text" ? block.text : JSON.stringify(block)) + 4;
  }
  return tokens;
}

/** Whether it is time to compact: well before the window fills, by the provider's own count where there is one. */
export function isCrowded(conversation: Conversation, model: Model, prefixTokens: number): boolean {
  const limit = Math.min(model.contextWindow * 0.7, model.contextWindow * 0.9 - model.maxTokens);
  const { measured } = conversation.state;
  const since = conversation.window.filter(({ id }) => id > (measured?.upTo ?? 0)).map(({ message }) => message);
  const total = measured ? measured.tokens + tokensIn(since) : prefixTokens + tokensIn(conversation.messages());
  // Where the prefix alone is nearly too much, a compaction at every step would gain nothing.
  return total > limit && total - prefixTokens > limit * 0.2;
}

export interface Compaction {
  summariser: Model;
  /** The SKILL.md files whose instructions the conversation has been given. */
  loadedSkills: string[];
  signal: AbortSignal;
}

/** Replaces the older messages by a recap, and returns them. Returns none when nothing can go. */
export async function compact(conversation: Conversation, compaction: Compaction): Promise<Message[]> {
  const { window, state } = conversation;
  const size = tokensIn(conversation.messages());
  const cut = findCut(window, size * KEPT_SHARE);
  const leaving = window.slice(0, cut);
  if (leaving.length === 0) return [];

  const messages = leaving.map(({ message }) => message);
  const start = window[cut]?.id ?? conversation.end;
  const turn = conversation.turn ?? start;
  const earlier = leaving.filter(({ id, message }) => id < turn && message.role === "user");
  const said = latestWithin(
    [...(state.recap?.said ?? []), ...earlier.map(({ message }) => clipMiddle(textOf(message), MAX_QUOTE))],
    Math.min(size * QUOTED_SHARE, MAX_QUOTED_TOKENS),
  );
  const summary = await summarise(messages, state.recap, size, compaction);
  const sections = [
    "The earlier part of this conversation has left your context. The recall tool can search it.",
    summary && `Summary:\n${summary}`,
    said.length > 0 &&
      `The user's earlier messages, whose instructions still hold:\n${said.map((line) => `> ${line}`).join("\n")}`,
    compaction.loadedSkills.length > 0 &&
      `You had loaded these skills. Read one again before you go on with its work:\n${compaction.loadedSkills.join("\n")}`,
    turn < start && `You are working on this request, and have taken steps towards it:\n${conversation.request()}`,
  ];
  const recap = { summary, said, text: sections.filter(Boolean).join("\n\n") };
  conversation.update({ start, recap, nativeFrom: conversation.end, prefix: undefined, measured: undefined });
  return messages;
}

/** The index of the first message to keep. A result never parts from its call, and a message just sent always stays. */
function findCut(window: StoredMessage[], keptTokens: number): number {
  let cut = window.at(-1)?.message.role === "user" ? window.length - 1 : window.length;
  let tokens = 0;
  for (const [index, { message }] of [...window.entries()].toReversed()) {
    tokens += tokensIn([message]);
    if (tokens > keptTokens) break;
    if (message.role !== "tool") cut = index;
  }
  return cut;
}

/** When the model fails, the earlier summary stands: the chat must go on. */
async function summarise(
  messages: Message[],
  recap: Recap | undefined,
  size: number,
  compaction: Compaction,
): Promise<string> {
  const { summariser, signal } = compaction;
  const tokens = Math.round(Math.min(Math.max(size * SUMMARY_SHARE, 100), MAX_SUMMARY_TOKENS));
  // A character may be a whole token.
  const transcript = transcribe(messages, Math.min(size * 3, summariser.contextWindow * 0.6));
  const material = `${recap?.summary ? `Earlier summary:\n${recap.summary}\n\n` : ""}Transcript:\n${transcript}`;
  try {
    const system = fill(instructions, { words: String(Math.round(tokens / 2)) });
    const reply = await summariser.complete(
      { system, messages: [{ role: "user", content: [text(material)] }], tools: [], signal },
      () => {},
    );
    const summary = reply.stop === "done" || reply.stop === "cut" ? textOf(reply).trim() : "";
    if (summary) return clip(summary, tokens * 4);
  } catch {
    signal.throwIfAborted();
  }
  return clip(recap?.summary ?? "", tokens * 4);
}

function latestWithin(lines: string[], tokens: number): string[] {
  let left = tokens;
  const distinct = [...new Set(lines.filter(Boolean).toReversed())];
  return distinct.filter((line) => (left -= estimateTokens(line) + 1) >= 0).toReversed();
}
