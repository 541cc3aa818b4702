// Text in a named encoding, in both directions, for files that must be saved as they were found.
import { normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import sniffEncoding from "html-encoding-sniffer";

/** Reads and writes one encoding. A byte order mark (BOM) is the character U+FEFF both ways, and so is kept. */
export interface Codec {
  name: string;
  /** A decoder that throws a TypeError at bytes which are not in this encoding. */
  decoder(): InstanceType<typeof TextDecoder>;
  /** Replaces a character that the encoding cannot hold. `encodeExactly` refuses it. */
  encode(text: string): Buffer;
}

const STRICT = { fatal: true, ignoreBOM: true };
const EXAMPLES = "windows-1252, windows-1251, gb18030, big5, shift_jis, euc-kr or utf-16le";

/** For "utf-8", "utf-16le" and "utf-16be", which need no tables. */
export function unicodeCodec(name: string): Codec {
  return {
    name,
    decoder: () => new TextDecoder(name, STRICT),
    encode(text) {
      const bytes = Buffer.from(text, name === "utf-8" ? "utf8" : "utf16le");
      return name === "utf-16be" ? bytes.swap16() : bytes;
    },
  };
}

/** The codec for any name that a browser knows. The tables of the older encodings are loaded on first use. */
export async function loadCodec(label: string): Promise<Codec> {
  const name = standardName(label);
  if (!name) throw new Error(`There is no encoding "${label}". Use a name such as ${EXAMPLES}.`);
  if (name.startsWith("utf-")) return unicodeCodec(name);
  const [legacy, iconv] = await Promise.all([import("@exodus/bytes/encoding.js"), import("iconv-lite")]);
  return {
    name,
    decoder: () => new legacy.TextDecoder(name, STRICT),
    encode: (text) => Buffer.from(iconv.encode(text, name)),
  };
}

function standardName(label: string): string | undefined {
  const name = normalizeEncoding(label);
  // "replacement" is the standard's name for the encodings that it refuses to read.
  return name && name !== "replacement" ? name : undefined;
}

/** The encoding that the start of an HTML or XML document declares, if any. */
export function declaredEncoding(bytes: Uint8Array): string | undefined {
  const head = Buffer.from(bytes.subarray(0, 200)).toString("latin1");
  const xml = standardName(/^<\?xml\s[^>]*\bencoding\s*=\s*["']([\w:.-]+)/.exec(head)?.[1] ?? "");
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  if (xml) return xml.startsWith("utf-") ? "utf-8" : xml;
  return standardName(sniffEncoding(bytes, { defaultEncoding: "none" }));
}

/** The text with its BOM and line ends as they are, or undefined when the bytes are not in that encoding. */
export function decodeExactly(codec: Codec, bytes: Uint8Array): string | undefined {
  try {
    return codec.decoder().decode(bytes);
  } catch {
    return undefined;
  }
}

/** Throws, naming the character, when the bytes would not read back as the same text. */
export function encodeExactly(codec: Codec, text: string): Buffer {
  const bytes = codec.encode(text);
  if (decodeExactly(codec, bytes) === text) return bytes;
  const lost = [...new Set(text)].find((char) => decodeExactly(codec, codec.encode(char)) !== char) ?? "";
  const code = lost.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  throw new RangeError(`${codec.name} cannot hold ${code ? `"${lost.toWellFormed()}" (U+${code})` : "this text"}`);
}
