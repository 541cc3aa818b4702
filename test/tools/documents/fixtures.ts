// The files were written by LibreOffice, ReportLab, PyMuPDF, python-docx, python-pptx, openpyxl and Pillow.
import { readFileSync } from "node:fs";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import Vips from "wasm-vips";

export const file = (name: string) => readFileSync(new URL(`files/${name}`, import.meta.url));

/** A copy of an Office file in which some parts are edited or added. */
export function edited(name: string, edits: Record<string, (xml: string) => string>) {
  const parts = unzipSync(file(name));
  for (const [path, edit] of Object.entries(edits)) {
    parts[path] = strToU8(edit(strFromU8(parts[path] ?? new Uint8Array())));
  }
  return zipSync(parts);
}

/** An edit that replaces what is inside an element. */
export const inside = (tag: string, content: string) => (xml: string) =>
  xml.replace(new RegExp(`(<${tag}(?: [^>]*)?>).*(</${tag}>)`, "s"), (_, open, close) => open + content + close);

/** A workbook of one sheet with these rows, and with these entries in its table of strings. */
export function workbookWith(rows: string, strings = "") {
  const relationship = '<Relationship Id="strings" Type="x/sharedStrings" Target="sharedStrings.xml"/>';
  return edited("mac.xlsx", {
    "xl/worksheets/sheet1.xml": inside("sheetData", rows),
    "xl/sharedStrings.xml": () => `<sst>${strings}</sst>`,
    "xl/_rels/workbook.xml.rels": (xml) => xml.replace("</Relationships>", `${relationship}$&`),
  });
}

let vips: ReturnType<typeof Vips> | undefined;

/** The pixels of an image block. */
export async function decoded({ base64 }: { base64: string }) {
  return (await (vips ??= Vips({ dynamicLibraries: [] }))).Image.newFromBuffer(Buffer.from(base64, "base64"));
}
