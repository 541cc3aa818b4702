// Writes the config file. Every writer goes through here and takes the same lock, so none loses another's change.
// It is in store/ and not in config/ because the lock is SQLite's.
import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { parseConfigJson, parseSettings, readConfigText } from "../config/config.ts";
import { resolveKey, withValue } from "../config/keys.ts";
import type { Paths } from "../config/paths.ts";
import type { Settings } from "../config/schema.ts";
import { describeError, OperationError } from "../lib/errors.ts";
import { unicodeEncodingOf } from "../lib/text/decode.ts";
import { unicodeCodec } from "../lib/text/encodings.ts";
import { savedForm } from "../lib/text/saved-form.ts";
import { withLock } from "./lock.ts";

type ConfigPlace = Pick<Paths, "config" | "state">;

/** New values by dotted key, such as `{"tools.web.enable": true}`. Undefined removes a key. */
type Changes = Record<string, unknown>;

/**
 * Changes settings on behalf of a command such as `onboard`, and makes the file private. A file that would not load
 * afterwards is not written. Pass a function where a new value depends on the old one: it runs under the lock.
 */
export function editConfig(place: ConfigPlace, changes: Changes | ((current: Settings) => Changes)): void {
  function edit(before: string): string {
    const check = (text: string): Settings => parseSettings(text, place.config, process.env)[0];
    let text = before || "{}\n";
    for (const [key, value] of Object.entries(typeof changes === "function" ? changes(check(text)) : changes)) {
      text = withValue(text, resolveKey(key, parseConfigJson(text, place.config)), value);
    }
    check(text);
    return text;
  }
  rewriteConfig(place, edit, { makePrivate: true });
}

/**
 * Replaces the file with what `edit` makes of its text, which is empty if there is no file. If `edit` throws, nothing is
 * written. The encoding, byte order mark, line ends and permissions stay. A new file is private.
 */
export function rewriteConfig(
  { config: file, state }: ConfigPlace,
  edit: (text: string) => string,
  { makePrivate = false } = {},
): void {
  withLock(state, "config", () => {
    const before = readConfigText(file);
    const after = edit(before ?? "");
    if (after === (before ?? "") && !makePrivate) return;
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      const content = before === undefined ? after : encodedLike(readFileSync(file), after);
      // The library follows a link, and copies the old file's permissions unless it is given others.
      writeFileAtomic.sync(file, content, makePrivate || before === undefined ? { mode: 0o600 } : {});
    } catch (error) {
      throw new OperationError(`Cannot write the config ${file}, so it is as it was: ${describeError(error)}`);
    }
  });
}

function encodedLike(original: Buffer, text: string): Buffer {
  const codec = unicodeCodec(unicodeEncodingOf(original));
  return codec.encode(savedForm(text, codec.decoder().decode(original)));
}
