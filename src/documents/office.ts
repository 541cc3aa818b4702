import { unzipSync } from "fflate";
import { describeError } from "../errors.ts";

const MAX_XML_MB = 100;

export async function officeText(bytes: Uint8Array): Promise<string> {
  const sizes = await orDamaged(() => xmlSizes(bytes));
  // An archive that understates its sizes meets the process's memory limit instead.
  if ([...sizes.values()].reduce((sum, size) => sum + size, 0) > MAX_XML_MB * 2 ** 20) {
    throw new Error(`it unpacks to more than the limit of ${MAX_XML_MB} MB`);
  }
  const has = (folder: string): boolean => [...sizes.keys()].some((name) => name.startsWith(folder));
  if (has("word/")) return orDamaged(async () => (await import("./docx.ts")).docxMarkdown(bytes));
  if (has("xl/")) return orDamaged(async () => (await import("./xlsx.ts")).xlsxText(bytes));
  throw new Error("it is neither a Word nor an Excel file. Save it as a PDF");
}

/** Read from the archive's directory, without unpacking anything. */
function xmlSizes(bytes: Uint8Array): Map<string, number> {
  const sizes = new Map<string, number>();
  unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (/\.(xml|rels)$/i.test(name)) sizes.set(name, originalSize);
      return false;
    },
  });
  return sizes;
}

async function orDamaged<T>(read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    throw new Error(`it is damaged (${describeError(error)})`);
  }
}
