import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";

const KEPT = 500;
const MAX_ENTRY = 10_000;

const fileIn = (stateFolder: string): string => join(stateFolder, "terminal-history");

/** What was typed in earlier chats, the latest first. In the file a carriage return stands for a line break. */
export function loadHistory(stateFolder: string): string[] {
  const file = fileIn(stateFolder);
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  const kept = lines.slice(-KEPT);
  if (lines.length > 2 * KEPT) writeFileAtomic.sync(file, `${kept.join("\n")}\n`, { mode: 0o600 });
  return kept.toReversed().map((line) => line.replaceAll("\r", "\n"));
}

export function addToHistory(stateFolder: string, text: string): void {
  if (text.length > MAX_ENTRY) return;
  mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
  appendFileSync(fileIn(stateFolder), `${text.replaceAll("\n", "\r")}\n`, { mode: 0o600 });
}
