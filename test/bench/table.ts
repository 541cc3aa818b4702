import type { Row } from "./measure.ts";

const figure = (value: number) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });

function cells({ name, value = 0, unit, nodeMs, peakMb, target = "", met, note = "", failed }: Row): string[] {
  if (failed !== undefined) return [name, "failed", "", "", "", "NO", failed.slice(0, 200)];
  const multiple = nodeMs ? (value / nodeMs).toFixed(value < 10 * nodeMs ? 2 : 0) : "";
  const verdict = met === undefined ? "" : met ? "yes" : "NO";
  return [
    name,
    `${figure(value)} ${unit}`.trim(),
    multiple,
    peakMb ? `${Math.round(peakMb)} MB` : "",
    target,
    verdict,
    note,
  ];
}

/** Markdown that also reads well in a terminal. A column with nothing in it is left out. */
export function table(rows: Row[]): string {
  const body = rows.map(cells);
  const columns = ["Scenario", "Measured", "N", "Peak RSS", "Target", "Met", "Note"].flatMap((title, index) => {
    const own = body.map((row) => row[index]!);
    const width = Math.max(3, title.length, ...own.map((cell) => cell.length));
    const isFigure = index >= 1 && index <= 3;
    const pad = (cell: string) => (isFigure ? cell.padStart(width) : cell.padEnd(width));
    return own.some(Boolean) ? [[pad(title), (isFigure ? ":" : "").padStart(width, "-"), ...own.map(pad)]] : [];
  });
  return columns[0]!.map((_, line) => `| ${columns.map((column) => column[line]).join(" | ")} |`).join("\n");
}
