// Chooses the system prompt for a request, and keeps it the same between requests so that the provider's cache holds.
import { fingerprint } from "../lib/text/fingerprint.ts";
import type { ConversationState, Memory, PromptSnapshot } from "../store/conversations.ts";
import { composeSystem, type PromptSection, type PromptSources } from "./system.ts";
import { botName } from "./workspace.ts";

export interface Prefix {
  system: string;
  sections: PromptSection[];
  /** A note for the owner, set when the prompt has no room for every skill's whole description. */
  shortfall: string | undefined;
  /** What to save in the conversation's state once this prompt has been sent. */
  changes: Partial<ConversationState>;
}

export interface PrefixInputs {
  sources: PromptSources;
  /**
   * The model's id and the tools, as text. A change to them also invalidates the provider's cache and earlier thinking.
   */
  fixed: string;
  favourites(): string[];
  mask(text: string): string;
}

/**
 * The system prompt for a conversation's next request. If only the memory files have changed, it is the previous
 * prompt, byte for byte, and the model learns of the change from `describeMemoryChanges`. After any other change the
 * cache is lost anyway, so the current memory is taken in, and the model's earlier thinking is no longer sent.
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
