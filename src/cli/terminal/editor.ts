// The line that the user is typing, with its cursor and history.
import { createInterface, type Key } from "node:readline";
import { PassThrough } from "node:stream";
import { graphemesOf, widthOf } from "../../lib/text/graphemes.ts";
import { printable } from "../../lib/text/printable.ts";
import type { Row } from "./rows.ts";
import type { Cursor, Frame } from "./screen.ts";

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
      const drawn = line.line.slice(from, line.cursor + MAX_DRAWN);
      const { texts, cursor } = wrap(drawn, line.cursor - from, prompt.length, width);
      const top = Math.max(0, cursor.row - height + 1);
      const rows = texts
        .slice(top, top + height)
        .map((text, row): Row => [{ text: row ? " ".repeat(prompt.length) : prompt, bold: true }, { text }]);
      return { rows, cursor: { ...cursor, row: cursor.row - top } };
    },
  };
  return editor;
}

/** Breaks text into rows that begin at `margin`, and finds where in them the index `cursorAt` is. */
function wrap(text: string, cursorAt: number, margin: number, width: number): { texts: string[]; cursor: Cursor } {
  const texts = [""];
  let column = margin;
  let index = 0;
  let cursor: Cursor | undefined;

  function newRow(): void {
    texts.push("");
    column = margin;
  }

  for (const grapheme of graphemesOf(text)) {
    const shown = grapheme === BREAK ? "" : grapheme.replace("\t", "  ");
    const size = widthOf(shown);
    if (column + size > width) newRow();
    if (index >= cursorAt) cursor ??= { row: texts.length - 1, column };
    texts[texts.length - 1] += shown;
    column += size;
    index += grapheme.length;
    if (grapheme === BREAK) newRow();
  }
  return { texts, cursor: cursor ?? { row: texts.length - 1, column } };
}
