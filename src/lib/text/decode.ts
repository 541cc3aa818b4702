// Bytes become text here. A byte order mark (BOM) decides the encoding, and otherwise it is UTF-8. Nothing is guessed.
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";

/** Bytes that cannot be read as text. The message names the file, the cause and the fix. */
export class NotTextError extends Error {}

/** "utf-8", "utf-16le" or "utf-16be". */
export function unicodeEncodingOf(bytes: Uint8Array): string {
  return getBOMEncoding(bytes) ?? "utf-8";
}

/** A file's text, the same whichever BOM and line ends its editor gave it. `name` is what an error calls the file. */
export function decodeText(bytes: Uint8Array, name = "The file", fix = "Save it as UTF-8."): string {
  const encoding = unicodeEncodingOf(bytes);
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const line = decodeLossy(bytes).split("\ufffd", 1).join("").split("\n").length;
    throw new NotTextError(`${name} is not ${encoding.toUpperCase()} text (see line ${line}). ${fix}`);
  }
  if (text.includes("\0")) throw new NotTextError(`${name} is not text, or is UTF-16 with no byte order mark. ${fix}`);
  return withNewlines(text);
}

/** As `decodeText`, for a file that need not be text. Undefined when it is not. */
export function tryDecodeText(bytes: Uint8Array): string | undefined {
  try {
    return decodeText(bytes);
  } catch (error) {
    if (error instanceof NotTextError) return undefined;
    throw error;
  }
}

/** With U+FFFD for each byte that cannot be read. For searching only: the result must never be saved or relied on. */
export function decodeLossy(bytes: Uint8Array): string {
  return withNewlines(new TextDecoder(unicodeEncodingOf(bytes)).decode(bytes));
}

/** Turns Windows and old Mac line ends into "\n". */
export function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** The line that goes with output which is shown although some of its bytes could not be read. */
export function garbledNote(what: string, encoding: string, fix: string): string {
  return `[${what} is not ${encoding} text: each \ufffd stands for bytes that could not be read. ${fix}]`;
}
