// Writes messages as a plain-text transcript, for a model that is to summarise them or take notes from them.
import type { AnyMessage } from "../../domain/messages.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { clipMiddle } from "../../lib/text/clip.ts";

const MAX_SPEECH = 6000;
const MAX_TOOL_TEXT = 600;
/**
 * Limits the cost when the summariser's context window is far smaller than the chat model's. The latest parts are kept.
 */
const MAX_PARTS = 8;

/** The transcript, in parts of at most `maxTokens` each. */
export function transcribe(messages: AnyMessage[], maxTokens: number): string[] {
  // `clipMiddle` counts characters. One character can be a whole token, so `maxTokens` is the safe limit.
  const lines = messages.flatMap(linesOf).map((whole) => clipMiddle(whole, maxTokens));
  return packLines(lines, maxTokens).slice(-MAX_PARTS);
}

/** Joins lines into parts of at most `maxTokens` each. */
export function packLines(lines: string[], maxTokens: number): string[] {
  const parts: string[][] = [];
  let room = 0;
  for (const line of lines) {
    const tokens = estimateTokens(line);
    if (tokens > room) {
      parts.push([]);
      room = maxTokens;
    }
    parts.at(-1)?.push(line);
    room -= tokens;
  }
  return parts.map((part) => part.join("\n"));
}

function linesOf({ role, content }: AnyMessage): string[] {
  return content.flatMap((block) => {
    if (block.type === "native") return [];
    if (block.type === "image") return [`${role}: [image]`];
    if (block.type === "call") {
      return [`assistant calls ${block.name}: ${clipMiddle(JSON.stringify(block.input), MAX_TOOL_TEXT)}`];
    }
    const speech = role !== "tool" && !block.note;
    return [
      `${block.note ? "note" : (block.by ?? role)}: ${clipMiddle(block.text, speech ? MAX_SPEECH : MAX_TOOL_TEXT)}`,
    ];
  });
}
