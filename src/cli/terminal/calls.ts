// How a tool call looks at a terminal: its line, and below that its output, its diff, or why it failed.
import type { DiffEvent } from "../../domain/tool.ts";
import { counted } from "../../lib/text/format.ts";
import { type Cell, fold, type Row } from "./rows.ts";

const OUTPUT_LINES = 6;
const REASON_ROWS = 12;
const DIFF_LINES = 40;
const INDENT = "  ";

/** A call that has begun, and whose result has not come yet. */
export interface ShownCall {
  line: string;
  output: string;
  diffs: DiffEvent[];
}

/** One row, however long the text. */
export function clipped(text: string, width: number, style: Omit<Cell, "text"> = { dim: true }): Row {
  const [first = [], more] = fold([{ ...style, text: text.slice(0, 4 * width) }], width - 1);
  return more ? [...first, { text: "…", dim: true }] : first;
}

/** The end of what a command has printed. */
export function outputRows(output: string, width: number): Row[] {
  return linesOf(output)
    .slice(-OUTPUT_LINES)
    .map((line) => clipped(INDENT + line, width));
}

/** The rows that stay on the screen after a call has ended. A failed command's `reason` already ends with its output. */
export function finishedRows({ line, output, diffs }: ShownCall, reason: string | undefined, width: number): Row[] {
  return [
    clipped(`${reason === undefined ? "·" : "✗"} ${line}`, width),
    ...diffs.flatMap((diff) => diffRows(diff, width)),
    ...(reason === undefined ? outputRows(output, width) : reasonRows(reason, width)),
  ];
}

function reasonRows(reason: string, width: number): Row[] {
  const rows = linesOf(reason).flatMap((line) => fold([{ text: INDENT + line, alarm: true }], width, INDENT.length));
  return rows.length > REASON_ROWS ? [clipped(`${INDENT}…`, width), ...rows.slice(-REASON_ROWS)] : rows;
}

function diffRows({ lines, omitted }: DiffEvent, width: number): Row[] {
  const rows = lines.slice(0, DIFF_LINES).flatMap((line) => {
    const [text, added, alarm] = [INDENT + line, line.startsWith("+"), line.startsWith("-")];
    // A changed line is shown whole, since the change may be at its end.
    return added || alarm ? fold([{ text, added, alarm }], width, INDENT.length + 1) : [clipped(text, width)];
  });
  const more = omitted + Math.max(0, lines.length - DIFF_LINES);
  return more > 0 ? [...rows, clipped(`${INDENT}… ${counted(more, "more line")}`, width)] : rows;
}

function linesOf(text: string): string[] {
  return text.trim() ? text.trimEnd().split("\n") : [];
}
