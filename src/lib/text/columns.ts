// Aligns the cells of a table for a fixed-width font.
import { widthOf } from "./graphemes.ts";

/** The width of each column's widest cell, given the width of every cell. */
export function widestOf(rows: number[][]): number[] {
  const [heading = []] = rows;
  return heading.map((_, column) => rows.reduce((widest, row) => Math.max(widest, row[column] ?? 0), 1));
}

/** The same rows, with each cell padded to the width of its column. */
export function aligned(rows: string[][], alignsRight: (column: number) => boolean): string[][] {
  const widths = widestOf(rows.map((row) => row.map(widthOf)));
  return rows.map((row) =>
    row.map((text, column) => {
      const room = " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(text)));
      return alignsRight(column) ? room + text : text + room;
    }),
  );
}
