// Renders Markdown as rows for the terminal.
import type { MarkedToken, Tokens } from "marked";
import { layOut, type ListStyle } from "../../channels/markdown/layout.ts";
import { lex } from "../../channels/markdown/lex.ts";
import { type Line, runs, type Span, textOf } from "../../channels/markdown/line.ts";
import { cellsOf } from "../../channels/markdown/table.ts";
import type { TextFormat } from "../../domain/channel.ts";
import { widestOf } from "../../lib/text/columns.ts";
import { fold, type Row, rowWidth } from "./rows.ts";

const LIST: ListStyle = { bullet: "•", indent: (marker) => " ".repeat(marker.length) };
const LIST_LEAD = /^ *([•+] |\d+[.)] )?([☐☑] )?/;
/** A table whose columns would have to be narrower than this becomes a record per row. */
const MIN_COLUMN = 8;
const EMPTY: Row = [];

/** A text as rows for a window of that width. Code is left for the terminal to wrap, so that it can be copied. */
export function render(text: string, width: number, format: TextFormat = "markdown"): Row[] {
  if (format !== "markdown") return linesAsRows(layOut(text, LIST, format), width);
  // A table is drawn for the window's width. The blocks between tables are laid out together, as in a chat.
  return runs(lex(text), (token) => token.type === "table" && token)
    .map((run) => blockRows(run, width))
    .filter((rows) => rows.length > 0)
    .flatMap((rows, index) => (index ? [EMPTY, ...rows] : rows));
}

function blockRows(run: [MarkedToken, ...MarkedToken[]], width: number): Row[] {
  const table = run[0].type === "table" ? grid(run[0], width) : undefined;
  return table ?? linesAsRows(layOut(run.map(({ raw }) => raw).join(""), LIST), width);
}

function linesAsRows(lines: Line[], width: number): Row[] {
  return lines.flatMap((line, index) =>
    index && line.gap ? [EMPTY, ...lineRows(line, width)] : lineRows(line, width),
  );
}

function lineRows({ spans, fence, heading, quoted }: Line, width: number): Row[] {
  const styled = withAddresses(spans).map((span) => (heading ? { ...span, bold: true } : span));
  const rows = fence
    ? [[{ text: `  ${textOf(spans)}`, code: true }]]
    : fold(styled, width - (quoted ? 2 : 0), LIST_LEAD.exec(textOf(spans))?.[0].length);
  return quoted ? rows.map((row) => [{ text: "│ ", dim: true }, ...row]) : rows;
}

/** Where a link leads is always in sight. */
function withAddresses(spans: Span[]): Row {
  return runs(spans, ({ link }) => link).flatMap((run): Row => {
    const { link } = run[0];
    return link ? [...run, { text: " " }, { text: `(${link})`, bare: true, dim: true }] : run;
  });
}

/** The widest columns give way until the grid fits. Undefined when it cannot. */
function grid(table: Tokens.Table, width: number): Row[] | undefined {
  // An address is no longer `bare`, so that it folds within its cell.
  const styled = (cell: Span[], isHeader: boolean): Row =>
    withAddresses(cell).map((span) => ({ ...span, bold: span.bold ?? isHeader, bare: false }));
  const cells = cellsOf(table).map((row, index) => row.map((cell) => styled(cell, index === 0)));
  const wanted = widestOf(cells.map((row) => row.map(rowWidth)));
  const total = (limit: number): number => wanted.reduce((sum, size) => sum + Math.min(size, limit) + 3, -3);
  let limit = width;
  while (limit >= MIN_COLUMN && total(limit) > width) limit--;
  if (limit < MIN_COLUMN) return undefined;
  const widths = wanted.map((size) => Math.min(size, limit));

  function draw(row: Row[]): Row[] {
    const folded = widths.map((size, column) => fold(row[column] ?? [], size));
    return Array.from({ length: Math.max(...folded.map(({ length }) => length)) }, (_, line) =>
      widths.flatMap((size, column): Row => {
        const cell = folded[column]?.[line] ?? [];
        const room = { text: " ".repeat(Math.max(0, size - rowWidth(cell))) };
        return [
          { text: column ? " │ " : "", dim: true },
          ...(table.align[column] === "right" ? [room, ...cell] : [...cell, room]),
        ];
      }),
    );
  }
  const [head = [], ...body] = cells.map(draw);
  return [...head, [{ text: widths.map((size) => "─".repeat(size)).join("─┼─"), dim: true }], ...body.flat()];
}
