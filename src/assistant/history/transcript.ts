import type { AnyMessage } from "../../domain/messages.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { clipMiddle } from "../../lib/text/clip.ts";

const MAX_SPEECH = 6000;
const MAX_TOOL_TEXT = 600;
/** Bounds the cost when a small model stands in for one with a far larger window. The latest parts are kept. */
const MAX_PARTS = 8;

/** Messages as plain text, for a model that is to summarise them or take notes from them, in parts that fit it. */
export function transcribe(messages: AnyMessage[], maxTokens: number): string[] {
  const parts: string[][] = [];
  let room = 0;
  // A character may be a whole token.
  for (const line of messages.flatMap(linesOf).map((whole) => clipMiddle(whole, maxTokens))) {
    const tokens = estimateTokens(line);
    if (tokens > room) {
      parts.push([]);
      room = maxTokens;
    }
    parts.at(-1)?.push(line);
    room -= tokens;
  }
  return parts.slice(-MAX_PARTS).map((lines) => lines.join("\n"));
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
