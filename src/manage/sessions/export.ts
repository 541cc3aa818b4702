// Exports a conversation as Markdown or as JSON lines.
import type { Config } from "../../config/config.ts";
import { findSecrets, maskedCopy, type Secrets } from "../../config/secrets.ts";
import { callsOf } from "../../domain/messages.ts";
import { codeBlock, codeSpan } from "../../lib/text/backticks.ts";
import { printableJson, printable } from "../../lib/text/printable.ts";
import { localTime } from "../../lib/text/time.ts";
import type { Database } from "../../store/database.ts";
import { withImages, type StoredMessage } from "../../store/messages.ts";
import { streamMessages } from "../../store/sessions.ts";
import { requireLanes, isNote, wordsOf } from "./sessions.ts";

export const EXPORT_FORMATS = ["markdown", "jsonl"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/**
 * The exported document, in pieces of one message each. `background` adds the conversation's jobs and subagents.
 * Secrets are masked again, because the history holds the model's own words unchanged, and older messages may hold a
 * value that became a secret later.
 */
export function exportConversation(
  config: Config,
  db: Database,
  id: string,
  { format, background }: { format: ExportFormat; background?: boolean },
): Iterable<string> {
  const lanes = requireLanes(db, id);
  return exportLanes(db, background ? lanes : [id], format, findSecrets(config));
}

function* exportLanes(
  db: Database,
  conversations: string[],
  format: ExportFormat,
  secrets: Secrets,
): Generator<string> {
  for (const conversation of conversations) {
    if (format === "markdown") yield `# ${titleOf(conversation)}\n\n`;
    for (const stored of streamMessages(db, conversation)) {
      const masked = maskedCopy(stored, secrets);
      yield format === "markdown" ? asMarkdown(masked) : asJsonLine(db, conversation, masked);
    }
  }
}

function asJsonLine(db: Database, conversation: string, stored: StoredMessage): string {
  const { id, turn, at } = stored;
  return `${printableJson({ conversation, id, turn, time: new Date(at), ...withImages(db, stored) })}\n`;
}

function asMarkdown({ at, message }: StoredMessage): string {
  const words = printable(wordsOf(message));
  if (message.role === "tool") {
    return `${message.failed ? "Failure" : "Result"} of ${titleOf(message.name)}:\n\n${fenced(words)}`;
  }
  const speaker = message.role === "assistant" ? "Assistant" : isNote(message) ? "Note" : "User";
  const calls = callsOf(message).map(
    ({ name, input }) => `Calls ${titleOf(name)}:\n\n${fenced(JSON.stringify(input, null, 2))}`,
  );
  const body = isNote(message) ? fenced(words) : words && verbatim(words);
  return `## ${speaker}, ${localTime(at)}\n\n${body}${calls.join("")}`;
}

/** One line that starts with a letter, and has no character that Markdown could take for markup. */
const PLAIN_LINE = /^\p{L}(?:[^\n\\`*_~<[&$#]|(?<=[\p{L}\d])_(?=[\p{L}\d]))*$/u;

function titleOf(name: string): string {
  const shown = printable(name);
  return PLAIN_LINE.test(shown) ? shown : codeSpan(shown);
}

/**
 * A message's text for the Markdown export. Unless it is one plain line, it is indented into a code block. A viewer
 * then shows it unchanged, and none of its lines can be mistaken for the heading of a turn.
 */
function verbatim(text: string): string {
  return `${text.length < 2000 && PLAIN_LINE.test(text) ? text : text.replace(/^(?=.)/gm, "    ")}\n\n`;
}

function fenced(text: string): string {
  return `${codeBlock(printable(text))}\n\n`;
}
