// What the model has been shown of each file, so that it cannot replace text that it has not seen.
import { fingerprint } from "../lib/text/fingerprint.ts";
import { findConversation } from "./conversations.ts";
import type { Database } from "./database.ts";

/**
 * The `step` to use when the conversation has no assistant message yet. It is so high that no compaction removes it.
 */
const NO_STEP = Number.MAX_SAFE_INTEGER;

/** One state of a file, in one conversation. */
export interface FileState {
  conversation: string;
  path: string;
  bytes: Uint8Array;
  encoding: string;
}

/** A range of a file's text, as byte offsets into what `read_file` shows. */
export interface TextRange {
  start: number;
  end: number;
  /** The line that follows it. Absent when it reaches the end of the file. */
  nextLine?: number;
}

interface Part extends TextRange {
  /**
   * The id of the assistant message that asked for it. Once that message is compacted away, this part counts as unseen.
   */
  step: number;
  /** The model wrote this text itself, and so knows it before the call's result comes back. */
  written?: true;
}

interface Reading {
  fingerprint: string;
  encoding: string;
  parts: Part[];
}

/** How much of a file the model has in its context. */
export type Seen =
  | { kind: "all" | "nothing" | "changed" }
  /** It was read, but that has left the context. */
  | { kind: "forgotten" }
  /** It is being read in this very step, so the model has not had the result yet. */
  | { kind: "pending" }
  | { kind: "some"; nextLine: number };

/** Adds a page to what has been shown of this state of the file. */
export function recordShown(db: Database, file: FileState, { start, end, nextLine }: TextRange): void {
  const earlier = findReading(db, file);
  const kept = earlier && isSameState(earlier, file) ? inContext(db, file, earlier.parts) : [];
  save(db, file, [...kept, { start, end, nextLine, step: currentStep(db, file) ?? NO_STEP }]);
}

/** The model has written the whole file. */
export function recordWritten(db: Database, file: FileState): void {
  save(db, file, [{ start: 0, end: 0, step: currentStep(db, file) ?? NO_STEP, written: true }]);
}

/** If the model knew the whole file before its edit, it does so afterwards, for as long as that stays in its context. */
export function recordEdited(db: Database, before: FileState, after: FileState): void {
  const knewAll = howMuchSeen(db, before).kind === "all";
  const steps = inContext(db, before, findReading(db, before)?.parts ?? []).map(({ step }) => step);
  save(db, after, knewAll ? [{ start: 0, end: 0, step: Math.min(...steps), written: true }] : []);
}

export function howMuchSeen(db: Database, file: FileState): Seen {
  const reading = findReading(db, file);
  if (!reading?.parts.length) return { kind: "nothing" };
  if (!isSameState(reading, file)) return { kind: "changed" };
  const present = inContext(db, file, reading.parts);
  if (present.length === 0) return { kind: "forgotten" };
  const nextLine = firstLineMissing(present);
  if (nextLine !== undefined) return { kind: "some", nextLine };
  const now = currentStep(db, file);
  const delivered = present.filter(({ step, written }) => written || step !== now);
  return { kind: firstLineMissing(delivered) === undefined ? "all" : "pending" };
}

/** The encoding that these very bytes were last read or written in. */
export function knownEncoding(db: Database, file: Omit<FileState, "encoding">): string | undefined {
  const reading = findReading(db, file);
  return reading && reading.fingerprint === fingerprint(file.bytes) ? reading.encoding : undefined;
}

export function forgetReadings(db: Database, conversation: string): void {
  db.run("DELETE FROM readings WHERE conversation = ?", conversation);
}

/** Undefined when the parts add up to the whole file. */
function firstLineMissing(parts: Part[]): number | undefined {
  let reached = { end: 0, nextLine: 1 };
  for (const { start, end, nextLine } of parts.toSorted((a, b) => a.start - b.start)) {
    if (start > reached.end) break;
    if (nextLine === undefined) return undefined;
    if (end > reached.end) reached = { end, nextLine };
  }
  return reached.nextLine;
}

/** The parts that are still in the model's context: neither compacted away nor withheld after a rejection. */
function inContext(db: Database, { conversation }: FileState, parts: Part[]): Part[] {
  const { start = 0, withheld = [] } = findConversation(db, conversation)?.state ?? {};
  return parts.filter(({ step }) => step >= start && withheld.every((id) => id < step));
}

/** The id of the model's latest message, whose calls are running now. */
function currentStep(db: Database, { conversation }: FileState): number | undefined {
  const sql =
    "SELECT id FROM messages WHERE conversation = ? AND body ->> 'role' = 'assistant' ORDER BY id DESC LIMIT 1";
  return db.get<{ id: number }>(sql, conversation)?.id;
}

function isSameState(reading: Reading, { bytes, encoding }: FileState): boolean {
  return reading.encoding === encoding && reading.fingerprint === fingerprint(bytes);
}

function findReading(db: Database, { conversation, path }: Omit<FileState, "encoding">): Reading | undefined {
  const sql = "SELECT fingerprint, encoding, parts FROM readings WHERE conversation = ? AND path = ?";
  const row = db.get<Record<keyof Reading, string>>(sql, conversation, path);
  return row && { ...row, parts: JSON.parse(row.parts) as Part[] };
}

function save(db: Database, { conversation, path, bytes, encoding }: FileState, parts: Part[]): void {
  const sql = "REPLACE INTO readings VALUES (?, ?, ?, ?, ?)";
  db.run(sql, conversation, path, fingerprint(bytes), encoding, JSON.stringify(parts));
}
