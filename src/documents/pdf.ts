import { extractText, getDocumentProxy } from "unpdf";
import { describeError } from "../errors.ts";

const MAX_PAGES = 2000;

const UNREADABLE_FONT =
  "Some Chinese, Japanese or Korean text is missing below: its font needs a character table that this reader lacks. " +
  "Try pdftotext, or the pages as images.";

export async function pdfText(bytes: Uint8Array): Promise<string> {
  let lacksTable = false;
  // PDF.js silently drops the text of a font whose table it cannot get.
  class BinaryDataFactory {
    fetch({ kind }: { kind: string }): Promise<never> {
      lacksTable ||= kind === "cMapUrl";
      return Promise.reject(new Error("Not bundled"));
    }
  }
  // It also refuses a Buffer, and takes over the memory that it is given.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0, BinaryDataFactory }).catch(explain);
  if (pdf.numPages > MAX_PAGES) throw new Error(`it has ${pdf.numPages} pages, and the limit is ${MAX_PAGES}`);
  const pages = (await extractText(pdf).catch(explain)).text.map((page) => page.trim());
  if (!lacksTable && !pages.some(Boolean)) {
    return "This PDF has no text to extract. It is probably scanned, and needs OCR or its pages as images.";
  }
  const blank = lacksTable ? "" : "(No text: this page is blank or scanned.)";
  const marked = pages.map((page, index) => `--- Page ${index + 1} of ${pages.length} ---\n${page || blank}`);
  return [...(lacksTable ? [UNREADABLE_FONT] : []), ...marked].join("\n\n");
}

function explain(error: unknown): never {
  if (error instanceof Error && error.name === "PasswordException") {
    throw new Error("it is encrypted. Save a copy without the password");
  }
  throw new Error(`it is damaged (${describeError(error)})`);
}
