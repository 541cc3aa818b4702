import type { Recap } from "../store/conversations.ts";
import type { StoredMessage } from "../store/messages.ts";
import { clip, clipMiddle } from "../text/clip.ts";
import { fill } from "../text/fill.ts";
import { estimateTokens } from "../text/tokens.ts";
import type { Conversation } from "./conversation.ts";
import { text, textOf, type Message, type Text } from "./messages.ts";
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
const MAX_NOTE = 4500;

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
    [...(state.recap?.said ?? []), ...earlier.flatMap(({ message }) => quotesOf(message))],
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
    turn < start && `You are working on this request, and have taken steps towards it:\n${requestOf(conversation)}`,
  ];
  const recap = { summary, said, text: sections.filter(Boolean).join("\n\n") };
  conversation.update({
    start,
    recap,
    nativeFrom: conversation.end,
    withheld: state.withheld?.filter((id) => id >= start),
    prefix: undefined,
    measured: undefined,
  });
  return messages;
}

function textsOf({ content }: Message): Text[] {
  return content.filter((block) => block.type === "text");
}

function quotesOf(message: Message): string[] {
  const said = textsOf(message).filter((block) => !block.note);
  return said.map((block) => `${block.by ? `(${block.by}) ` : ""}${clipMiddle(block.text, MAX_QUOTE)}`);
}

/** Word for word, with the notes that say who sent it, what it quotes and where its files are. */
function requestOf(conversation: Conversation): string {
  const blocks = conversation.asked().flatMap(textsOf);
  return blocks.map((block) => (block.note ? clipMiddle(block.text, MAX_NOTE) : block.text)).join("\n");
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
  const system = fill(instructions, { words: String(Math.round(tokens / 2)) });
  let summary = clip(recap?.summary ?? "", tokens * 4);
  try {
    // After an overflow the window is not what the config says, and the size that overflowed is the better guide.
    for (const part of transcribe(messages, Math.min(size * 0.8, summariser.contextWindow * 0.6))) {
      const content = [text(`${summary && `Earlier summary:\n${summary}\n\n`}Transcript:\n${part}`)];
      const reply = await summariser.complete(
        { system, messages: [{ role: "user", content }], tools: [], signal },
        () => {},
      );
      if (reply.stop === "done" || reply.stop === "cut") summary = clip(textOf(reply).trim(), tokens * 4) || summary;
    }
  } catch {
    signal.throwIfAborted();
  }
  return summary;
}

function latestWithin(lines: string[], tokens: number): string[] {
  let left = tokens;
  const distinct = [...new Set(lines.filter(Boolean).toReversed())];
  return distinct.filter((line) => (left -= estimateTokens(line) + 1) >= 0).toReversed();
}
