// Turns a Markdown table into lines.
import type { Tokens } from "marked";
import { aligned } from "../../lib/text/columns.ts";
import { widthOf } from "../../lib/text/graphemes.ts";
import { spansOf } from "./inline.ts";
import { type Line, type Span, textOf } from "./line.ts";

/** Past this many columns of text, a grid wraps on most screens and is no longer one. */
const GRID_WIDTH = 56;

/** Chat apps draw no tables. A narrow one becomes a grid in a code block, and a wide one a record per row. */
export function tableLines(table: Tokens.Table): Line[] {
  const cells = cellsOf(table);
  return grid(cells, table.align) ?? records(cells);
}

/** The header and then each row, with every cell on one line. */
export function cellsOf({ header, rows }: Tokens.Table): Span[][][] {
  return [header, ...rows].map((row) => row.map(({ tokens }) => spansOf(tokens).map(withoutBreaks)));
}

function withoutBreaks(span: Span): Span {
  return span.code ? span : { ...span, text: span.text.replace(/<br ?\/?>/gi, " ") };
}

function grid(cells: Span[][][], align: Tokens.Table["align"]): Line[] | undefined {
  const rows = cells.map((row) => row.map(textOf));
  const hasLink = cells.flat(2).some(({ link, bare }) => link ?? bare);
  if (hasLink || rows.flat().some(({ length }) => length > 2 * GRID_WIDTH)) return undefined;
  const padded = aligned(rows, (column) => align[column] === "right");
  const [header = []] = padded;
  const rule = header.map((cell) => "-".repeat(widthOf(cell))).join("-+-");
  if (rule.length > GRID_WIDTH) return undefined;
  const fence = { language: "" };
  const texts = padded.map((row) => row.join(" | ").trimEnd());
  return texts.toSpliced(1, 0, rule).map((text) => ({ spans: [{ text }], fence }));
}

function records([header = [], ...rows]: Span[][][]): Line[] {
  const bold = (spans: Span[]): Span[] => spans.map((span) => ({ ...span, bold: true }));
  // Each record repeats the headers, unless there are none or they are too long.
  if (!rows.length || header.some((cell) => textOf(cell).length > GRID_WIDTH)) {
    return [header.map(bold), ...rows].map((row) => ({
      spans: row.flatMap((cell, column) => (column ? [{ text: " | " }, ...cell] : cell)),
    }));
  }
  return rows.flatMap((row, index) =>
    row.flatMap((cell, column): Line[] => {
      const name = header[column] ?? [];
      if (index && column && !cell.length) return [];
      const spans = name.length ? [...name, { text: ": " }, ...cell] : cell;
      return [column ? { spans } : { spans: bold(spans), gap: true }];
    }),
  );
}
