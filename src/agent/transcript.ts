import { clipMiddle } from "../text/clip.ts";
import type { Message } from "./messages.ts";

const MAX_SPEECH = 6000;
const MAX_TOOL_TEXT = 600;

/** Messages as plain text, for a model that is to summarise them or take notes from them. */
export function transcribe(messages: Message[], maxChars: number): string {
  const lines = messages.flatMap((message) =>
    message.content.flatMap((block) => {
      if (block.type === "native") return [];
      if (block.type === "image") return [`${message.role}: [image]`];
      if (block.type === "call")
        return [`assistant calls ${block.name}: ${clipMiddle(JSON.stringify(block.input), MAX_TOOL_TEXT)}`];
      const speech = message.role !== "tool" && !block.note;
      return [`${block.note ? "note" : message.role}: ${clipMiddle(block.text, speech ? MAX_SPEECH : MAX_TOOL_TEXT)}`];
    }),
  );
  return clipMiddle(lines.join("\n"), maxChars);
}
