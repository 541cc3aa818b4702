// write_file and edit_file. A file keeps its encoding, byte order mark, line ends and mode.
import * as z from "zod";
import type { Secrets } from "../config/secrets.ts";
import { isUntouchedTemplate } from "../context/workspace.ts";
import { laneOf } from "../domain/work.ts";
import { describeError, isMissing } from "../lib/errors.ts";
import { withNewlines } from "../lib/text/decode.ts";
import { encodeExactly, loadCodec, type Codec } from "../lib/text/encodings.ts";
import { plainForm, savedForm } from "../lib/text/saved-form.ts";
import { readResolved, writeBytes } from "../sandbox/files.ts";
import type { Database } from "../store/database.ts";
import {
  howMuchSeen,
  knownEncoding,
  recordEdited,
  recordWritten,
  type FileState,
  type Seen,
} from "../store/readings.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "./define.ts";
import { isDocument, isImage } from "./documents/documents.ts";
import { noSuchFile, refuseAmbiguousAppend, resolveToolPath } from "./paths.ts";
import { applyEdit, MASK } from "./replace.ts";
import { decodeFile, encodingDeclaredIn, encodingOf, MAX_TEXT_BYTES } from "./text-file.ts";

/** What nanobot puts in a result where it could not show the real text. */
const PLACEHOLDERS =
  /\ufffd|^\[(?:… \d+ characters left out.*…|Lines \d+-\d+ of \d+.*|\d+ bytes of output were dropped here)\]$/gm;

export function writeFileTool(db: Database, secrets: Secrets): ToolDefinition {
  return defineTool({
    name: "write_file",
    description: "Create a file, or replace one that you have read.",
    parameters: { path: z.string(), content: z.string() },
    async run({ path: given, content }, context) {
      const path = resolveToolPath(context, given, "write");
      const size = await changeFile(db, context, path, {
        newText(text, file) {
          const after = withRealValues(secrets, content, text);
          const losesNothing = withNewlines(after).includes(text.trim()) || isUntouchedTemplate(path, text);
          const refusal = losesNothing ? undefined : refusalFor(howMuchSeen(db, file));
          if (refusal) throw new Error(`Not written: ${given} ${refusal}`);
          return after;
        },
        record: (_before, after) => recordWritten(db, after),
      });
      return `Wrote ${size} bytes to ${path}.`;
    },
  });
}

export function editFileTool(db: Database, secrets: Secrets): ToolDefinition {
  return defineTool({
    name: "edit_file",
    description: "Replace exact text in a file. An empty old_text appends.",
    parameters: { path: z.string(), old_text: z.string(), new_text: z.string(), replace_all: z.boolean().optional() },
    async run({ path: given, old_text: oldText, new_text: newText, replace_all: all = false }, context) {
      const path = resolveToolPath(context, given, "write");
      if (oldText === "") refuseAmbiguousAppend(context, given, path);
      await changeFile(db, context, path, {
        newText(text, _file, exists) {
          if (!exists && oldText !== "") throw noSuchFile(context.policy, given, path);
          const wanted = secrets.restore(withNewlines(oldText), text);
          return applyEdit(text, { oldText: wanted, newText: withRealValues(secrets, newText, text), all }, secrets);
        },
        record: (before, after) =>
          before.bytes.length > 0 ? recordEdited(db, before, after) : recordWritten(db, after),
      });
      return `Edited ${path}.`;
    },
  });
}

interface Change {
  /** From the file's text as `read_file` shows it, but unmasked. A file that does not exist is empty. */
  newText(text: string, file: FileState, exists: boolean): string;
  /** Notes what the model now knows of the file. */
  record(before: FileState, after: FileState): void;
  /** For what must happen under the same lock as the write, which it calls. */
  around?(write: () => void): void;
}

/**
 * Saves a file's new text in the form that the file had, and returns its size. The write happens under the store's
 * write lock, and only if the file is still as it was read. So of two chats that each add a line, neither loses it.
 */
export async function changeFile(
  db: Database,
  context: Pick<ToolContext, "work" | "policy" | "showChange">,
  path: string,
  change: Change,
): Promise<number> {
  for (;;) {
    const found = existing(path);
    const bytes = found ?? Buffer.alloc(0);
    if (isDocument(path, bytes) || isImage(bytes)) {
      throw new Error(`Not written: ${path} is a document or an image, which text would destroy. Write another file.`);
    }
    const file = { conversation: laneOf(context.work), path, bytes };
    const codec = await loadCodec(encodingOf(path, bytes, knownEncoding(db, file)));
    const original = decodeFile(path, bytes, codec);
    if (!codec.encode(original).equals(bytes)) {
      throw new Error(`Not written: saving ${path} as ${codec.name} would change other characters. ${convert(codec)}`);
    }
    const before = { ...file, encoding: codec.name };
    const text = savedForm(change.newText(plainForm(original), before, found !== undefined), original);
    const newCodec = await loadCodec(newlyDeclared(path, bytes, text) ?? codec.name);
    const after = { ...file, bytes: encoded(path, newCodec, text), encoding: newCodec.name };

    const save = (): boolean => {
      if (!bytes.equals(existing(path) ?? Buffer.alloc(0))) return false;
      const write = (): string => writeBytes(context.policy, path, after.bytes);
      if (change.around) change.around(write);
      else write();
      return true;
    };
    if (!(await db.whenWritable(() => db.transaction(save)))) continue;
    // The file is written. A failure now would have the model make the same change again.
    db.eventually(() => change.record(before, after));
    await context.showChange?.(path, plainForm(original), plainForm(text));
    return after.bytes.length;
  }
}

function existing(path: string): Buffer | undefined {
  try {
    return readResolved(path, MAX_TEXT_BYTES);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** A page whose new text declares another encoding is saved in that one, or it would be garbled when next opened. */
function newlyDeclared(path: string, before: Buffer, text: string): string | undefined {
  if (text.startsWith("\ufeff")) return undefined;
  const declared = encodingDeclaredIn(path, Buffer.from(text.slice(0, 1024)));
  return declared === encodingDeclaredIn(path, before) ? undefined : (declared ?? "utf-8");
}

function encoded(path: string, codec: Codec, text: string): Buffer {
  try {
    return encodeExactly(codec, text);
  } catch (error) {
    const fix = codec.name.startsWith("utf-") ? "" : ` ${convert(codec)}`;
    throw new Error(`Not written: ${path} is in ${codec.name}, and ${describeError(error)}. Leave it out.${fix}`, {
      cause: error,
    });
  }
}

function convert({ name }: Codec): string {
  return `If the user agrees, the file can be converted first, with iconv -f ${name} -t utf-8.`;
}

function refusalFor(seen: Seen): string | undefined {
  if (seen.kind === "all") return undefined;
  if (seen.kind === "some") {
    return `has lines that you have not seen, and they would be lost. Use edit_file, or read on with offset=${seen.nextLine}.`;
  }
  const causes = {
    nothing: "exists, and you have not read it. Read it first, with offset=1",
    changed: "has changed since you read it. Read it again",
    forgotten: "has left your context since you read it. Read it again",
    pending: "is being read in this same step. Look at the result before you write",
  };
  return `${causes[seen.kind]}, or use edit_file.`;
}

/**
 * Replaces each secret's mask with the value that the file held. Throws if the text holds any other mask or
 * placeholder, which would overwrite real content. One that the file already holds is ordinary text.
 */
function withRealValues(secrets: Secrets, text: string, before: string): string {
  const restored = secrets.restore(text, before);
  secrets.refuseMasks(restored.replace(MASK, (mask) => (before.includes(mask) ? "" : mask)));
  const placeholder = [...new Set(restored.match(PLACEHOLDERS))].find((found) => !before.includes(found));
  if (!placeholder) return restored;
  throw new Error(
    `Not written: "${placeholder}" only stands for text that was not shown to you. Get the real text with read_file, or copy it with exec.`,
  );
}
