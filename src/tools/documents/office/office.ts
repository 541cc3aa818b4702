// Tells which kind of Office file a ZIP archive is, and hands it to the reader for that kind.
import { describeError } from "../../../lib/errors.ts";
import { openArchive, type Archive, type OfficePart } from "./archive.ts";

const MAX_XML_MB = 200;

/** What to save each kind of OpenDocument file as. */
const OPEN_DOCUMENT: Record<string, string> = { text: "docx", spreadsheet: "xlsx", presentation: "pptx" };

export async function officeText(bytes: Uint8Array): Promise<string> {
  const archive = orDamaged(() => openArchive(bytes));
  // An archive that understates its sizes meets the process's memory limit instead.
  if (archive.xmlBytes > MAX_XML_MB * 2 ** 20) throw new Error(`it unpacks to more than the limit of ${MAX_XML_MB} MB`);
  const main = orDamaged(() => archive.root.related("officeDocument")[0]);
  const read = main && (await readerFor(main));
  if (!main || !read) throw new Error(otherFormat(archive, main));
  return orDamaged(() => read(main));
}

async function readerFor({ path }: OfficePart): Promise<((main: OfficePart) => string) | undefined> {
  if (path.startsWith("word/")) return (await import("./docx.ts")).docxText;
  if (path.startsWith("xl/") && path.endsWith(".xml")) return (await import("./xlsx.ts")).xlsxText;
  return path.startsWith("ppt/") ? (await import("./pptx.ts")).pptxText : undefined;
}

function otherFormat(archive: Archive, main: OfficePart | undefined): string {
  if (main?.path.endsWith(".bin")) return "it is a binary workbook (xlsb). Save it as xlsx";
  const [, kind] = /opendocument\.([a-z]+)/.exec(Buffer.from(archive.read("mimetype") ?? []).toString()) ?? [];
  if (!kind) return "it is not a Word, Excel or PowerPoint file. Export it as PDF, docx, xlsx or pptx";
  const format = OPEN_DOCUMENT[kind] ?? "pdf";
  return `it is an OpenDocument file. Save it as ${format}, or convert it with: soffice --convert-to ${format} FILE`;
}

function orDamaged<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Error(`it is damaged (${describeError(error)})`);
  }
}
