import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** A file's text, the same whichever byte order mark and line endings its editor gave it. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8").replace(/\r\n?/g, "\n");
}
