// Styled text as rows of cells: folding it to a width, and painting it with escape codes.
import type { Span } from "../../channels/markdown/line.ts";
import { graphemesOf, widthOf } from "../../lib/text/graphemes.ts";
import { printable } from "../../lib/text/printable.ts";

/** A span, with the styles that only nanobot's own words take. */
export interface Cell extends Span {
  dim?: boolean;
  alarm?: boolean;
  /** A line that a diff adds. */
  added?: boolean;
}

/** One line of the screen. */
export type Row = Cell[];

const CODES = { bold: 1, dim: 2, italic: 3, link: 4, bare: 4, strike: 9, alarm: 31, added: 32, code: 36 } as const;
const STYLES = Object.entries(CODES) as [keyof typeof CODES, number][];

/** What a line may be broken between: spaces, a Chinese or Japanese character with its punctuation, or a word. */
const PIECE = / {1,200}|[\p{sc=Han}\u3040-\u30ff][、。，！？：；）」』]?|[^ \p{sc=Han}\u3040-\u30ff]{1,200}/gu;

export function rowsOf(text: string, style: Omit<Cell, "text"> = {}): Row[] {
  return text.split("\n").map((line) => [{ ...style, text: line }]);
}

/** The only way by which text reaches the screen, so nothing in it can pass for an escape code. */
export function paint(row: Row, coloured: boolean): string {
  const cells = row.map((cell) => {
    const codes = coloured ? STYLES.flatMap(([style, code]) => (cell[style] ? code : [])) : [];
    return codes.length > 0 && cell.text
      ? `\x1b[${codes.join(";")}m${printable(cell.text)}\x1b[0m`
      : printable(cell.text);
  });
  return cells.join("");
}

function piecesOf(text: string): string[] {
  return printable(text).replaceAll("\t", "    ").match(PIECE) ?? [];
}

/** Measured piece by piece, since finding graphemes in a long text is slow. */
export function rowWidth(row: Row): number {
  return row.flatMap(({ text }) => piecesOf(text)).reduce((width, piece) => width + widthOf(piece), 0);
}

/**
 * Breaks a row between words, and inside a word that no row can hold, unless that is an address: the terminal's own
 * wrapping keeps it clickable. The rows after the first are indented by `hang`.
 */
export function fold(row: Row, width: number, hang = 0): Row[] {
  const indent = hang < width / 2 ? hang : 0;
  const rows: Row[] = [];
  let current: Row = [];
  let used = 0;
  /** The cell from which the end of the current row came. */
  let source: Cell | undefined;

  function place(cell: Cell, text: string, size: number): void {
    if (used + size > width && used > indent && !(cell.bare && source === cell)) {
      rows.push(current);
      current = [{ text: " ".repeat(indent) }];
      used = indent;
      source = undefined;
      if (text.startsWith(" ")) return;
    }
    const last = current.at(-1);
    if (last && source === cell) last.text += text;
    else current.push({ ...cell, text });
    used += size;
    source = cell;
  }

  for (const cell of row) {
    for (const piece of piecesOf(cell.text)) {
      const size = widthOf(piece);
      const staysWhole = size <= Math.max(2, width - indent) || cell.bare || piece.startsWith(" ");
      if (staysWhole) place(cell, piece, size);
      else for (const grapheme of graphemesOf(piece)) place(cell, grapheme, widthOf(grapheme));
    }
  }
  return [...rows, current];
}
