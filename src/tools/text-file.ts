// How the file tools turn a user's file into text: which encoding it is in, and what to say when it is not.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { declaredEncoding, decodeExactly, type Codec } from "../lib/text/encodings.ts";
import { formatSize } from "../lib/text/format.ts";

/** A text file up to this size is read whole, and can be edited. A larger one is streamed. */
export const MAX_TEXT_BYTES: number = 8 * 2 ** 20;
/** A file with a zero in this many first characters is binary. */
const SNIFFED = 4096;
const DECLARES_ENCODING = /\.(x?html?|xml|svg|rss|atom|opml|kml|gpx)$/i;

/**
 * A byte order mark decides. Next comes the encoding that the model has `named` for these bytes, then the one that an
 * HTML or XML file declares. Otherwise it is UTF-8. `bytes` may be only the start of the file.
 */
export function encodingOf(path: string, bytes: Uint8Array, named?: string): string {
  return getBOMEncoding(bytes) ?? named ?? encodingDeclaredIn(path, bytes) ?? "utf-8";
}

export function encodingDeclaredIn(path: string, bytes: Uint8Array): string | undefined {
  return DECLARES_ENCODING.test(path) ? declaredEncoding(bytes) : undefined;
}

/** Throws if the start of a file is that of a binary one. */
export function requireText(path: string, start: Uint8Array, size: number, codec: Codec): void {
  const head = Buffer.from(start.subarray(0, SNIFFED));
  if (!head.toString(codec.name.startsWith("utf-16") ? "utf16le" : "latin1").includes("\0")) return;
  throw new Error(
    `${path} is not text (${formatSize(size)}). Use exec to look into it. If it may be UTF-16, read it with encoding="utf-16le".`,
  );
}

/** The text with its byte order mark and line ends as they are. */
export function decodeFile(path: string, bytes: Uint8Array, codec: Codec): string {
  requireText(path, bytes, bytes.length, codec);
  const text = decodeExactly(codec, bytes);
  if (text === undefined) throw wrongEncoding(path, codec);
  return text;
}

export function wrongEncoding(path: string, { name }: Codec): Error {
  return new Error(
    `${path} is not ${name.toUpperCase()}. Call read_file with the encoding that fits the user's language, such as ` +
      "windows-1252 (Western Europe), windows-1250 (Central Europe), windows-1251 (Cyrillic), gb18030, big5, " +
      "shift_jis or euc-kr, and check that the text makes sense.",
  );
}
