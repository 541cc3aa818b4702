import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import readXlsxFile from "read-excel-file/universal";

const DAY_S = 86_400;

export async function xlsxText(bytes: Uint8Array): Promise<string> {
  const files = unzipSync(bytes, { filter: ({ name }) => /\.(xml|rels)$/i.test(name) });
  for (const [name, xml] of Object.entries(files)) {
    if (name.startsWith("xl/worksheets/")) files[name] = strToU8(spellOut(strFromU8(xml)));
  }
  // Packed without compression: the library inflates large sheets in a worker, whose code does not survive bundling.
  const sheets = await readXlsxFile(zipSync(files, { level: 0 }).buffer, { trim: false });
  // Excel stores a time or a duration as that long after the workbook's day zero.
  const from1904 = /date1904="(1|true)"/.test(strFromU8(files["xl/workbook.xml"] ?? new Uint8Array()));
  const dayZero = (from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, 30)) / 1000;
  const parts = sheets.map(({ sheet, data }) => {
    const lines = data.map((row) => row.map((cell) => quote(cellText(cell, dayZero))).join(","));
    return `--- Sheet: ${sheet} ---\n${lines.join("\n") || "(empty)"}`;
  });
  return parts.join("\n\n");
}

/** The library reads an error such as #N/A, and a formula saved without its result, as empty. They become text. */
function spellOut(sheet: string): string {
  return sheet
    .replace(/(<c [^<>]*)t="e"/g, '$1t="str"')
    .replace(/<c (r="\w+"(?: s="\d+")?)><f>([^<]*)<\/f>(?:<v ?\/>|<v><\/v>)?<\/c>/g, '<c $1 t="str"><v>=$2</v></c>');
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
  if (elapsed >= 0 && elapsed < 366 * DAY_S) {
    return String(Math.floor(elapsed / 3600)).padStart(2, "0") + clock.slice(2);
  }
  return clock === "00:00:00" ? date : `${date} ${clock}`;
}

function quote(text: string): string {
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
