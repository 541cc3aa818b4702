import { fingerprint } from "../lib/text/fingerprint.ts";
import type { ConversationState, Memory, PromptSnapshot } from "../store/conversations.ts";
import { composeSystem, type Section, type Sources } from "./system.ts";
import { botName } from "./workspace.ts";

export interface Prefix {
  system: string;
  sections: Section[];
  /** Set when some skill's description is not in it in full. */
  shortfall: string | undefined;
  /** What the conversation must remember once this is sent. */
  changes: Partial<ConversationState>;
}

export interface PrefixInputs {
  sources: Sources;
  /** The rest of what a provider binds its cache and its thinking to: the model and the tools. */
  fixed: string;
  favourites(): string[];
  mask(text: string): string;
}

/**
 * The system prompt for a conversation's next request. While nothing but memory has changed, it is the last one, byte
 * for byte. Otherwise the cache is lost anyway, so the snapshot is renewed and earlier thinking is dropped for good.
 */
export function choosePrefix(conversation: { state: ConversationState; end: number }, inputs: PrefixInputs): Prefix {
  const build = (snapshot: PromptSnapshot): Omit<Prefix, "changes"> & { print: string } => {
    const sections = composeSystem(inputs.sources, snapshot).map(({ name, text }) => ({
      name,
      text: inputs.mask(text).toWellFormed(),
    }));
    const system = sections.map(({ text }) => text).join("\n\n");
    const { shortfall } = inputs.sources.summary(snapshot.favourites);
    return { system, sections, shortfall, print: fingerprint(inputs.fixed + system) };
  };
  const { snapshot: held, prefix } = conversation.state;
  const kept = held && prefix ? build(held) : undefined;
  if (kept && kept.print === prefix) return { ...kept, changes: {} };

  const snapshot = { memory: inputs.sources.memory, favourites: inputs.favourites() };
  const renewed = build(snapshot);
  return { ...renewed, changes: { prefix: renewed.print, snapshot, known: undefined, nativeFrom: conversation.end } };
}

/** How the memory files differ from what the model was last shown, line by line. Empty when they do not. */
export function memoryNews(known: Memory, now: Memory): string {
  const changed = Object.entries(now).flatMap(([path, text]) => {
    const [before, after] = [new Set((known[path] ?? "").split("\n")), new Set(text.split("\n"))];
    const only = (lines: Set<string>, other: Set<string>, sign: string): string[] =>
      [...lines].filter((line) => line.trim() && !other.has(line)).map((line) => `${sign}: ${line}`);
    const lines = [...only(before, after, "removed"), ...only(after, before, "added")];
    return lines.length > 0 ? [`${botName(path)} has changed.\n${lines.join("\n")}`] : [];
  });
  return changed.join("\n");
}
