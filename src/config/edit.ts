import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, findNodeAtLocation, modify, parseTree } from "jsonc-parser";
import writeFileAtomic from "write-file-atomic";
import { unicodeEncodingOf } from "../lib/text/decode.ts";
import { unicodeCodec } from "../lib/text/encodings.ts";
import { foldKey } from "../lib/text/keys.ts";
import { savedForm } from "../lib/text/saved-form.ts";
import { parseSettings, readConfigText } from "./config.ts";

/**
 * Sets keys, given as `{"tools.web.enable": true}`. Comments, `${VAR}`, unknown keys, the user's own
 * spelling of a key, the encoding and the line ends all stay. A file that would not load afterwards is not written.
 */
export function editConfig(file: string, changes: Record<string, unknown>): void {
  const before = readConfigText(file);
  let text = before ?? "{}\n";
  for (const [key, value] of Object.entries(changes)) {
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    text = applyEdits(text, modify(text, asSpelled(text, key.split(".")), value, { formattingOptions }));
  }
  parseSettings(text, file, process.env);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(file, before === undefined ? text : savedLike(readFileSync(file), text), { mode: 0o600 });
}

function savedLike(original: Buffer, text: string): Buffer {
  const codec = unicodeCodec(unicodeEncodingOf(original));
  return codec.encode(savedForm(text, codec.decoder().decode(original)));
}

function asSpelled(text: string, keys: string[]): string[] {
  const root = parseTree(text);
  const path: string[] = [];
  for (const key of keys) {
    const siblings = (root && findNodeAtLocation(root, path))?.children ?? [];
    const names = siblings.map((property) => String(property.children?.[0]?.value));
    path.push(names.find((name) => foldKey(name) === foldKey(key)) ?? key);
  }
  return path;
}
