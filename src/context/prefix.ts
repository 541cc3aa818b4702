import { fingerprint } from "../lib/text/fingerprint.ts";
import type { ConversationState, Memory, PromptSnapshot } from "../store/conversations.ts";
import { composeSystem, type PromptSection, type PromptSources } from "./system.ts";
import { botName } from "./workspace.ts";

export interface Prefix {
  system: string;
  sections: PromptSection[];
  /** Set when some skill's description is not in it in full. */
  shortfall: string | undefined;
  /** What the conversation must remember once this is sent. */
  changes: Partial<ConversationState>;
}

export interface PrefixInputs {
  sources: PromptSources;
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
  const build = (snapshot: PromptSnapshot): Omit<Prefix, "changes"> & { hash: string } => {
    const sections = composeSystem(inputs.sources, snapshot).map(({ name, text }) => ({
      name,
      text: inputs.mask(text).toWellFormed(),
    }));
    const system = sections.map(({ text }) => text).join("\n\n");
    const { shortfall } = inputs.sources.summary(snapshot.favourites);
    return { system, sections, shortfall, hash: fingerprint(inputs.fixed + system) };
  };
  const { snapshot: saved, prefix } = conversation.state;
  const unchanged = saved && prefix ? build(saved) : undefined;
  if (unchanged && unchanged.hash === prefix) return { ...unchanged, changes: {} };

  const snapshot = { memory: inputs.sources.memory, favourites: inputs.favourites() };
  const renewed = build(snapshot);
  return { ...renewed, changes: { prefix: renewed.hash, snapshot, known: undefined, nativeFrom: conversation.end } };
}

/** How the memory files differ from what the model was last shown, line by line. Empty when they do not. */
export function describeMemoryChanges(known: Memory, now: Memory): string {
  const changed = Object.entries(now).flatMap(([path, text]) => {
    const [before, after] = [new Set((known[path] ?? "").split("\n")), new Set(text.split("\n"))];
    const only = (lines: Set<string>, other: Set<string>, sign: string): string[] =>
      [...lines].filter((line) => line.trim() && !other.has(line)).map((line) => `${sign}: ${line}`);
    const lines = [...only(before, after, "removed"), ...only(after, before, "added")];
    return lines.length > 0 ? [`${botName(path)} has changed.\n${lines.join("\n")}`] : [];
  });
  return changed.join("\n");
}
