import { extractText, getDocumentProxy } from "unpdf";
import { describeError } from "../errors.ts";

const MAX_PAGES = 2000;

export async function pdfText(bytes: Uint8Array): Promise<string> {
  // PDF.js refuses a Buffer, and takes over the memory that it is given.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch(explain);
  if (pdf.numPages > MAX_PAGES) throw new Error(`it has ${pdf.numPages} pages, and the limit is ${MAX_PAGES}`);
  const pages = (await extractText(pdf).catch(explain)).text.map((page) => page.trim());
  if (!pages.some(Boolean)) {
    const count = pages.length === 1 ? "1 page" : `${pages.length} pages`;
    return `This PDF (${count}) has no text that can be extracted. It is probably scanned: it needs OCR, or its pages as images.`;
  }
  const blank = "(No text: this page is blank or scanned.)";
  return pages.map((page, index) => `--- Page ${index + 1} of ${pages.length} ---\n${page || blank}`).join("\n\n");
}

function explain(error: unknown): never {
  if (error instanceof Error && error.name === "PasswordException") {
    throw new Error("it is encrypted. Save a copy without the password");
  }
  throw new Error(`it is damaged (${describeError(error)})`);
}
