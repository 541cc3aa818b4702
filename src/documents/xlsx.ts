import { strFromU8, unzipSync } from "fflate";
import readXlsxFile from "read-excel-file/universal";

const DAY_S = 86_400;
const UNCALCULATED = "Some formulas show as empty cells: the file was saved without their results.";

export async function xlsxText(bytes: Uint8Array): Promise<string> {
  const sheets = await readXlsxFile(new Uint8Array(bytes).buffer, { trim: false });
  // Excel stores a time or a duration as that long after the workbook's day zero.
  const from1904 = mentions(bytes, "xl/workbook", /date1904="(1|true)"/);
  const dayZero = (from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30)) / 1000;
  const parts = sheets.map(({ sheet, data }) => {
    const lines = data.map((row) => row.map((cell) => quote(cellText(cell, dayZero))).join(","));
    return `--- Sheet: ${sheet} ---\n${lines.join("\n") || "(empty)"}`;
  });
  const uncalculated = mentions(bytes, "xl/worksheets/", /(?<!t="str")><f>[^<]*<\/f>(<v ?\/>|<v><\/v>)?<\/c>/);
  return [...(uncalculated ? [UNCALCULATED] : []), ...parts].join("\n\n");
}

function mentions(archive: Uint8Array, prefix: string, pattern: RegExp): boolean {
  const files = unzipSync(archive, { filter: ({ name }) => name.startsWith(prefix) && name.endsWith(".xml") });
  return Object.values(files).some((xml) => pattern.test(strFromU8(xml)));
}

function cellText(cell: unknown, dayZero: number): string {
  if (cell instanceof Date) return timeText(Math.round(cell.getTime() / 1000), dayZero);
  // Excel shows 15 digits, which hides the error in a sum such as 0.1 + 0.2.
  if (typeof cell === "number") return String(Number.isInteger(cell) ? cell : Number(cell.toPrecision(15)));
  if (typeof cell === "boolean") return cell ? "TRUE" : "FALSE";
  return typeof cell === "string" ? cell : "";
}

function timeText(seconds: number, dayZero: number): string {
  const [date = "", clock = ""] = new Date(seconds * 1000).toISOString().split(/[T.]/);
  const elapsed = seconds - dayZero;
  if (elapsed >= 0 && elapsed < 366 * DAY_S)
    return String(Math.floor(elapsed / 3600)).padStart(2, "0") + clock.slice(2);
  return clock === "00:00:00" ? date : `${date} ${clock}`;
}

function quote(text: string): string {
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
