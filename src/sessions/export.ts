import { callsOf } from "../agent/messages.ts";
import type { Database } from "../store/database.ts";
import type { StoredMessage } from "../store/messages.ts";
import { streamMessages } from "../store/sessions.ts";
import { codeBlock } from "../text/backticks.ts";
import { printableJson } from "../text/printable-json.ts";
import { printable } from "../text/printable.ts";
import { localTime } from "../text/time.ts";
import { isNote, wordsOf } from "./trace.ts";

export const FORMATS = ["markdown", "jsonl"] as const;
export type Format = (typeof FORMATS)[number];

/** The text of an export, a message at a time. */
export function* exported(db: Database, conversations: string[], format: Format): Generator<string> {
  for (const conversation of conversations) {
    if (format === "markdown") yield printable(`# ${conversation}\n\n`);
    for (const stored of streamMessages(db, conversation)) {
      yield format === "markdown" ? printable(asMarkdown(stored)) : asJsonLine(conversation, stored);
    }
  }
}

function asJsonLine(conversation: string, { id, turn, at, message }: StoredMessage): string {
  return `${printableJson({ conversation, id, turn, time: new Date(at), ...message })}\n`;
}

function asMarkdown({ at, message }: StoredMessage): string {
  const words = wordsOf(message);
  if (message.role === "tool") {
    return `${message.failed ? "Failure" : "Result"} of ${message.name}:\n\n${fenced(words)}`;
  }
  const speaker = message.role === "assistant" ? "Assistant" : isNote(message) ? "Note" : "User";
  const calls = callsOf(message).map(
    ({ name, input }) => `Calls ${name}:\n\n${fenced(JSON.stringify(input, null, 2))}`,
  );
  const body = isNote(message) ? fenced(words) : words && `${words}\n\n`;
  return `## ${speaker}, ${localTime(at)}\n\n${body}${calls.join("")}`;
}

function fenced(text: string): string {
  return `${codeBlock(text)}\n\n`;
}
