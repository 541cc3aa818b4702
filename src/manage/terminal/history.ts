// The file behind the terminal's Up key. Each line is a conversation's id, a separator, and what was typed there.
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";

const KEPT = 500;
const MAX_ENTRY = 10_000;
/** ASCII's unit separator, which cannot be typed. */
const SEPARATOR = "\u001F";

interface HistoryEntry {
  /** Absent in a line that has only the text. */
  conversation?: string;
  text: string;
}

const fileIn = (stateFolder: string): string => join(stateFolder, "terminal-history");

/** In the file a carriage return stands for a line break. */
function toLine({ conversation, text }: HistoryEntry): string {
  return `${(conversation === undefined ? text : conversation + SEPARATOR + text).replaceAll("\n", "\r")}\n`;
}

function readEntries(stateFolder: string): HistoryEntry[] {
  const file = fileIn(stateFolder);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  return lines.map((line) => {
    const [first = "", ...rest] = line.replaceAll("\r", "\n").split(SEPARATOR);
    return rest.length > 0 ? { conversation: first, text: rest.join(SEPARATOR) } : { text: first };
  });
}

function writeEntries(stateFolder: string, entries: HistoryEntry[]): void {
  writeFileAtomic.sync(fileIn(stateFolder), entries.map(toLine).join(""), { mode: 0o600 });
}

/** What was typed in earlier chats, the latest first. */
export function loadHistory(stateFolder: string): string[] {
  const entries = readEntries(stateFolder);
  const kept = entries.slice(-KEPT);
  if (entries.length > 2 * KEPT) writeEntries(stateFolder, kept);
  return kept.toReversed().map(({ text }) => text);
}

export function addToHistory(stateFolder: string, conversation: string, text: string): void {
  if (text.length > MAX_ENTRY) return;
  mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
  appendFileSync(fileIn(stateFolder), toLine({ conversation, text }), { mode: 0o600 });
}

/** Removes what was typed in a conversation. A line without an id goes if its text is among `said`, which is trimmed. */
export function removeFromHistory(stateFolder: string, conversation: string, said: Set<string>): void {
  const entries = readEntries(stateFolder);
  const kept = entries.filter((entry) =>
    entry.conversation === undefined ? !said.has(entry.text.trim()) : entry.conversation !== conversation,
  );
  if (kept.length < entries.length) writeEntries(stateFolder, kept);
}

/** For a secret that was typed before it was known to be one. */
export function maskHistory(stateFolder: string, mask: (text: string) => string): void {
  const entries = readEntries(stateFolder);
  const masked = entries.map((entry) => ({ ...entry, text: mask(entry.text) }));
  if (masked.some(({ text }, index) => text !== entries[index]?.text)) writeEntries(stateFolder, masked);
}
