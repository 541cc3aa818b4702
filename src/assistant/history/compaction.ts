// Keeps a conversation within the context window, by replacing its older messages with a recap.
import { text, textOf, type AnyMessage, type Text } from "../../domain/messages.ts";
import { ModelError, type Model } from "../../domain/model.ts";
import { tokensIn, estimateTokens } from "../../domain/tokens.ts";
import { clip, clipMiddle } from "../../lib/text/clip.ts";
import { fill } from "../../lib/text/format.ts";
import type { Recap } from "../../store/conversations.ts";
import type { StoredMessage } from "../../store/messages.ts";
import type { Conversation } from "./conversation.ts";
import instructions from "./summarise.md";
import { transcribe } from "./transcript.ts";

/** How full the window may get. The rest is for the reply, and for the next results. */
const FULL_SHARE = 0.7;
/**
 * Shares of the messages' current size: how much is kept as it is, how long the summary may be, and how much room
 * quotes of the user get.
 */
const KEPT_SHARE = 0.25;
const SUMMARY_SHARE = 0.15;
const QUOTED_SHARE = 0.1;
/** The share of the room left after a compaction that reading a skill again may take. The rest is for the work. */
const REREAD_SHARE = 0.5;
const MAX_SUMMARY_TOKENS = 3000;
const MAX_QUOTED_TOKENS = 2000;
const MAX_QUOTE = 400;
const MAX_NOTE = 4500;

/** Whether it is time to compact: well before the window fills, by the provider's own count where there is one. */
export function needsCompaction(conversation: Conversation, contextWindow: number, prefixTokens: number): boolean {
  const limit = contextWindow * FULL_SHARE;
  const { measured } = conversation.state;
  const since = conversation.window.filter(({ id }) => id > (measured?.upTo ?? 0)).map(({ message }) => message);
  const total = measured ? measured.tokens + tokensIn(since) : prefixTokens + tokensIn(conversation.outline());
  // When the system prompt and the tools alone nearly fill the window, compacting at every step would gain nothing.
  return total > limit && total - prefixTokens > limit * 0.2;
}

export interface Compaction {
  /** The models that may write the summary. The next is asked when one cannot be reached. */
  summarisers: Model[];
  /** The SKILL.md files whose instructions the conversation has been given, and how long those are. */
  loadedSkills: { path: string; tokens: number }[];
  contextWindow: number;
  /** The size of the system prompt and the tools. */
  prefixTokens: number;
  /** The provider has refused the prompt as too long. Then, as a last resort, even unread results may go. */
  overflowed?: boolean;
  /** The user has asked for it, between turns. `focus` is what they want the summary to keep, and may be empty. */
  byHand?: { focus: string };
  signal: AbortSignal;
}

/**
 * Replaces the older messages by a recap, and returns the replaced messages, if any. When no summariser can be reached
 * and the prompt still fits, it throws that `ModelError` and changes nothing.
 */
export async function compact(conversation: Conversation, compaction: Compaction): Promise<StoredMessage[]> {
  const { window, state } = conversation;
  const size = tokensIn(conversation.outline());
  const usualCut = findCut(window, size * KEPT_SHARE);
  const currentTurn = compaction.byHand ? undefined : conversation.turn;
  const dropsUnreadResults = usualCut === 0 && compaction.overflowed && window.at(-1)?.message.role === "tool";
  const cut = dropsUnreadResults ? window.length : usualCut;
  const leaving = window.slice(0, cut);
  // Do not remove only the current request: the recap would have to repeat it.
  const isOnlyRequest = leaving.length === 1 && leaving[0]?.id === currentTurn && !compaction.overflowed;
  if (leaving.length === 0 || isOnlyRequest) return [];

  const messages = leaving.map(({ message }) => message);
  const start = window[cut]?.id ?? conversation.end;
  const turn = currentTurn ?? start;
  const earlier = leaving.filter(({ id, message }) => id < turn && message.role === "user");
  const said = newestThatFit(
    [...(state.recap?.said ?? []), ...earlier.flatMap(({ message }) => quotesOf(message))],
    Math.min(size * QUOTED_SHARE, MAX_QUOTED_TOKENS),
  );
  const summary = await summarise(messages, state.recap, size, compaction);
  if (compaction.byHand && !summary) {
    throw new Error("The model wrote no summary, so I left the conversation as it is.");
  }
  const sections = [
    "The earlier part of this conversation has left your context. The recall tool can search it.",
    summary && `Summary:\n${summary}`,
    said.length > 0 &&
      `The user's earlier messages, whose instructions still hold:\n${said.map((line) => `> ${line}`).join("\n")}`,
    ...adviceOnSkills(compaction, tokensIn(window.slice(cut).map(({ message }) => message)) + estimateTokens(summary)),
    turn < start && `You are working on this request, and have taken steps towards it:\n${requestOf(conversation)}`,
    dropsUnreadResults && "The results of your last step were too large for your context. Ask for less at a time.",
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
  return leaving;
}

/**
 * Tells the model to read its skills again, unless one is so long that this would soon cause the next compaction. That
 * recap would repeat the advice, and the model would never get past the reading.
 */
function adviceOnSkills({ loadedSkills, contextWindow, prefixTokens }: Compaction, keptTokens: number): string[] {
  const room = (contextWindow * FULL_SHARE - prefixTokens - keptTokens) * REREAD_SHARE;
  const short = loadedSkills.filter(({ tokens }) => tokens <= room);
  const long = loadedSkills.filter(({ tokens }) => tokens > room);
  const section = (advice: string, skills: { path: string }[]): string[] =>
    skills.length > 0 ? [[advice, ...skills.map(({ path }) => path)].join("\n")] : [];
  return [
    ...section("You had loaded these skills. Read one again before you go on with its work:", short),
    ...section(
      "You had loaded these skills, which are too long to read again in full. If you were reading one, go on with its " +
        "next page. Otherwise read only the lines that you need, with read_file's offset and limit:",
      long,
    ),
  ];
}

function textsOf({ content }: AnyMessage): Text[] {
  return content.filter((block) => block.type === "text");
}

function quotesOf(message: AnyMessage): string[] {
  const said = textsOf(message).filter((block) => !block.note);
  return said.map((block) => `${block.by ? `(${block.by}) ` : ""}${clipMiddle(block.text, MAX_QUOTE)}`);
}

/** The current request word for word, with the notes that say who sent it, what it quotes and where its files are. */
function requestOf(conversation: Conversation): string {
  const blocks = conversation.asked().flatMap(textsOf);
  return blocks.map((block) => (block.note ? clipMiddle(block.text, MAX_NOTE) : block.text)).join("\n");
}

/**
 * The index of the first message to keep. A tool result stays with its call, and whatever the model has not read yet is
 * kept.
 */
function findCut(window: StoredMessage[], keptTokens: number): number {
  const lastReply = window.findLastIndex(({ message }) => message.role === "assistant");
  const awaitsResults = window[lastReply + 1]?.message.role === "tool";
  let cut = awaitsResults ? lastReply : window.length - (window.at(-1)?.message.role === "user" ? 1 : 0);
  let tokens = 0;
  for (const [index, { message }] of [...window.entries()].toReversed()) {
    tokens += tokensIn([message]);
    if (tokens > keptTokens) break;
    if (message.role !== "tool") cut = Math.min(cut, index);
  }
  return cut;
}

async function summarise(
  messages: AnyMessage[],
  recap: Recap | undefined,
  size: number,
  compaction: Compaction,
): Promise<string> {
  const {
    signal,
    summarisers: [summariser, ...others],
  } = compaction;
  const tokens = Math.round(Math.min(Math.max(size * SUMMARY_SHARE, 100), MAX_SUMMARY_TOKENS));
  const focus = compaction.byHand?.focus
    ? `\nThe user wants above all this to be kept: ${clip(compaction.byHand.focus, MAX_QUOTE)}`
    : "";
  const system = fill(instructions, { words: String(Math.round(tokens / 2)) }) + focus;
  let summary = clip(recap?.summary ?? "", tokens * 4);
  if (!summariser) return summary;
  try {
    // After an overflow, `contextWindow` may be wrong, so each part also stays below the size of the current messages.
    const partTokens = Math.min(Math.max(size * 0.8, 500), summariser.contextWindow * 0.5);
    for (const part of transcribe(messages, partTokens)) {
      const content = [text(`${summary && `Earlier summary:\n${summary}\n\n`}Transcript:\n${part}`)];
      const reply = await summariser.complete(
        { system, messages: [{ role: "user", content }], tools: [], signal },
        () => {},
      );
      if (reply.stop === "done" || reply.stop === "cut") summary = clip(textOf(reply).trim(), tokens * 4) || summary;
    }
  } catch (error) {
    signal.throwIfAborted();
    // Fall back on the earlier summary if the prompt no longer fits, or if the model refuses this transcript.
    const unreachable = !(error instanceof ModelError) || ["transient", "access", "budget"].includes(error.fault);
    if (others.length > 0) return summarise(messages, recap, size, { ...compaction, summarisers: others });
    if (compaction.byHand || (unreachable && !compaction.overflowed)) throw error;
  }
  return summary;
}

function newestThatFit(lines: string[], tokens: number): string[] {
  let left = tokens;
  const distinct = [...new Set(lines.filter(Boolean).toReversed())];
  return distinct.filter((line) => (left -= estimateTokens(line) + 1) >= 0).toReversed();
}
