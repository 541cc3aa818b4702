import { isUtf8 } from "node:buffer";
import { basename } from "node:path";
import * as z from "zod";
import { laneOf } from "../chat/work.ts";
import type { Secrets } from "../config/secrets.ts";
import { HEARTBEAT_FILE, MEMORY_FILES, templateOf } from "../context/workspace.ts";
import { isMissing } from "../errors.ts";
import { readResolved, resolvePath, writeBytes } from "../sandbox/files.ts";
import type { Database } from "../store/database.ts";
import { checkReading, recordReading } from "../store/readings.ts";
import { decodeText } from "../text/decode.ts";
import { defineTool, type ToolDefinition } from "./define.ts";
import { MAX_TEXT_BYTES } from "./read-file.ts";

// Each tool reads and writes inside one transaction. The store's write lock thus keeps two processes from both
// starting at the same old text, and one of them from losing the other's change.

export function writeFileTool(db: Database, secrets: Secrets): ToolDefinition {
  return defineTool({
    name: "write_file",
    description: "Create a file, or replace one that you have read.",
    parameters: { path: z.string(), content: z.string() },
    run: ({ path: given, content }, { policy, work }) =>
      db.transaction(() => {
        const path = resolvePath(policy, given, "write");
        const before = decodeText(existing(path) ?? Buffer.alloc(0));
        const after = unmasked(secrets, content, before);
        const seen = checkReading(db, laneOf(work), path, before);
        if (seen !== "current" && !after.includes(before.trim()) && !isTemplate(path, before)) {
          const cause = seen === "stale" ? "has changed since you read it" : "exists, and you have not read it";
          throw new Error(`Not written: ${given} ${cause}. Read it first, or use edit_file.`);
        }
        writeBytes(policy, path, after);
        recordReading(db, laneOf(work), path, decodeText(Buffer.from(after)));
        return `Wrote ${Buffer.byteLength(after)} bytes to ${path}.`;
      }),
  });
}

export function editFileTool(db: Database, secrets: Secrets): ToolDefinition {
  return defineTool({
    name: "edit_file",
    description: "Replace exact text in a file. An empty old_text appends.",
    parameters: { path: z.string(), old_text: z.string(), new_text: z.string(), replace_all: z.boolean().optional() },
    run: ({ path: given, old_text: oldText, new_text: newText, replace_all: all = false }, { policy, work }) =>
      db.transaction(() => {
        const path = resolvePath(policy, given, "write");
        const bytes = existing(path) ?? (oldText === "" ? Buffer.alloc(0) : undefined);
        if (!bytes) throw new Error(`There is no file ${given}.`);
        // Outside the edit, a UTF-8 file keeps every byte, its line endings and byte order mark too.
        const before = isUtf8(bytes) ? bytes.toString() : decodeText(bytes);
        if (!isUtf8(bytes) && before.includes("\ufffd")) {
          throw new Error(`${given} is not UTF-8, and editing would damage it.`);
        }
        const after = edited(before, secrets.restore(oldText, before), unmasked(secrets, newText, before), all);
        const wasCurrent = checkReading(db, laneOf(work), path, decodeText(bytes)) === "current";
        writeBytes(policy, path, after);
        if (wasCurrent) recordReading(db, laneOf(work), path, decodeText(Buffer.from(after)));
        return `Edited ${path}.`;
      }),
  });
}

function existing(path: string): Buffer | undefined {
  try {
    return readResolved(path, MAX_TEXT_BYTES);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** A mask is saved as the value that the file held, or not at all. One that the file already holds is only text. */
function unmasked(secrets: Secrets, text: string, before: string): string {
  const restored = secrets.restore(text, before);
  secrets.refuseMasks(restored.replace(/\[secret:[^\]\n]{1,200}\]/g, (mask) => (before.includes(mask) ? "" : mask)));
  return restored;
}

function isTemplate(path: string, text: string): boolean {
  return [...MEMORY_FILES, HEARTBEAT_FILE].some(
    (name) => basename(name) === basename(path) && templateOf(name) === text,
  );
}

function edited(text: string, oldText: string, newText: string, all: boolean): string {
  const inStyle = (lines: string): string => (text.includes("\r\n") ? lines.replace(/\r?\n/g, "\r\n") : lines);
  if (oldText === "") return text + inStyle(`${text === "" || text.endsWith("\n") ? "" : "\n"}${newText}`);
  const pieces = text.split(text.includes(inStyle(oldText)) ? inStyle(oldText) : oldText);
  if (pieces.length === 1) {
    throw new Error("old_text is not in the file. Read it again, with offset=1, and copy the text exactly.");
  }
  if (pieces.length > 2 && !all) {
    throw new Error(
      `old_text is in the file ${pieces.length - 1} times. Give more of the text around it, or set replace_all.`,
    );
  }
  return pieces.join(inStyle(newText));
}
