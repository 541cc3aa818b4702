import { createInterface, type Key } from "node:readline";
import { PassThrough } from "node:stream";
import { printable } from "../../text/printable.ts";
import { graphemesOf, widthOf } from "../markdown/graphemes.ts";
import type { Row } from "./rows.ts";
import type { Frame } from "./screen.ts";

/** Stands for a line break inside readline's one line. Unicode keeps it for such private use. */
const BREAK = "\ufdd0";
/** How much of a long paste is drawn on each side of the cursor. */
const MAX_DRAWN = 1000;

/** The text being typed. readline edits it and keeps the history, but draws nothing. */
export interface Editor {
  readonly text: string;
  readonly beforeCursor: string;
  press(sequence: string | undefined, key: Key): void;
  insert(text: string): void;
  /** Empties the editor, and adds what it held to the history. */
  take(): string;
  clear(): void;
  frame(width: number, height: number): Frame;
}

/** `history` has the latest entry first. */
export function openEditor(prompt: string, history: string[] = []): Editor {
  const encode = (text: string): string =>
    printable(text.replace(/\r\n?|[\u2028\u2029]/g, "\n")).replaceAll("\n", BREAK);
  const decode = (text: string): string => text.replaceAll(BREAK, "\n");
  const line = createInterface({
    input: new PassThrough(),
    terminal: true,
    history: history.map(encode),
    historySize: history.length + 1000,
  });

  const editor: Editor = {
    get text() {
      return decode(line.line);
    },
    get beforeCursor() {
      return decode(line.line.slice(0, line.cursor));
    },
    press: (sequence, key) => line.write(sequence, key),
    insert: (text) => line.write(encode(text)),
    take() {
      const { text } = editor;
      line.write(undefined, { name: "return" });
      return text;
    },
    clear() {
      line.write(undefined, { ctrl: true, name: "e" });
      line.write(undefined, { ctrl: true, name: "u" });
    },
    frame(width, height) {
      const from = Math.max(0, line.cursor - MAX_DRAWN);
      const texts = [""];
      let used = prompt.length;
      let cursor: Frame["cursor"];
      for (const { segment, index } of graphemesOf(line.line.slice(from, line.cursor + MAX_DRAWN))) {
        const shown = segment === BREAK ? "" : segment.replace("\t", "  ");
        if (used + widthOf(shown) > width) [texts[texts.length], used] = ["", prompt.length];
        if (from + index >= line.cursor) cursor ??= { row: texts.length - 1, column: used };
        texts[texts.length - 1] += shown;
        used += widthOf(shown);
        if (segment === BREAK) [texts[texts.length], used] = ["", prompt.length];
      }
      cursor ??= { row: texts.length - 1, column: used };
      const top = Math.max(0, cursor.row - height + 1);
      const rows = texts
        .slice(top, top + height)
        .map((text, row): Row => [{ text: row ? " ".repeat(prompt.length) : prompt, bold: true }, { text }]);
      return { rows, cursor: { ...cursor, row: cursor.row - top } };
    },
  };
  return editor;
}
