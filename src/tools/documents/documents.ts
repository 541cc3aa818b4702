// The way in for everything that shows a document to the model: read_file, web_fetch and MCP results.
import { text, type Content } from "../../domain/messages.ts";
import { imageBlock } from "./images.ts";
import type { PdfContent } from "./pdf/pdf.ts";
import { formatRanges } from "./ranges.ts";

export { isImage, prepareImage } from "./images.ts";

const MAX_BYTES = 50 * 2 ** 20;
const READING_SECONDS = 60;
const MAX_PAGE_IMAGES = 4;
/** A page's image takes about as much of the context window as this many characters. */
const CHARS_PER_IMAGE = 4000;

export interface DocumentOptions {
  /** The pages of a PDF to read and to show as images, such as "5-8". By default, all are read and scans are shown. */
  pages?: string;
  /** How the model asks for such pages, in the terms of the tool that it called. */
  askForPages?: (pages: string) => string;
  /** The room for a tool's result. With little room, fewer pages are shown at a time. */
  maxChars?: number;
  signal?: AbortSignal;
}

export interface Document {
  text: string;
  /** To follow the text: the images of pages, each after its number, and how to see more of them. */
  pageImages: Content[];
}

/** `legacy` is the container of .doc, .xls and .ppt files, and of any Office file that has a password. */
function formatOf(name: string, bytes: Uint8Array): "pdf" | "office" | "legacy" | undefined {
  const head = Buffer.from(bytes.subarray(0, 1024)).toString("latin1");
  if (head.startsWith("%PDF-") || (/\.pdf$/i.test(name) && head.includes("%PDF-"))) return "pdf";
  if (head.startsWith("\xd0\xcf\x11\xe0")) return "legacy";
  if (!head.startsWith("PK\x03\x04")) return undefined;
  const hasOfficeName = /\.((do[ct]|xl[st]|p(pt|ps|ot))[xmb]?|o[dt][tspg]|pages|numbers|key)$/i.test(name);
  // The name of an archive's first entry is at byte 30.
  const startsLikeOffice = /^(\[Content_Types\]|_rels\/|docProps\/|word\/|xl\/|ppt\/|mimetype.*opendocument)/;
  return hasOfficeName || startsLikeOffice.test(head.slice(30, 120)) ? "office" : undefined;
}

/** Whether a file is one for `readDocument`, going by its name and its first kilobyte. */
export function isDocument(name: string, head: Uint8Array): boolean {
  return formatOf(name, head) !== undefined;
}

/** A PDF page by page, a Word file as Markdown, each sheet of a workbook as CSV, or a presentation slide by slide. */
export async function readDocument(name: string, bytes: Uint8Array, options: DocumentOptions = {}): Promise<Document> {
  const { maxChars = Infinity, signal } = options;
  const refusal = (cause: string): Error => new Error(`Cannot read ${name}: ${cause}.`);
  const format = formatOf(name, bytes);
  if (!format) throw refusal("it is not a PDF, docx, xlsx or pptx file");
  if (format === "legacy") throw refusal(legacyProblem(bytes));
  if (bytes.length > MAX_BYTES) throw refusal(`it is larger than the limit of ${MAX_BYTES / 2 ** 20} MB`);

  const { convertOrReuse } = await import("./convert.ts");
  if (format === "office") {
    const outcome = await convertOrReuse({ format, bytes }, READING_SECONDS, signal);
    if ("problem" in outcome) throw refusal(outcome.problem);
    return { text: outcome.text, pageImages: [] };
  }
  // Some models fill every parameter, with an empty text if they have nothing to say.
  const pages = options.pages?.trim() || undefined;
  const maxImages = Math.max(1, Math.min(MAX_PAGE_IMAGES, Math.floor(maxChars / CHARS_PER_IMAGE)));
  const outcome = await convertOrReuse({ format, bytes, pages, maxImages }, READING_SECONDS, signal);
  if ("problem" in outcome) throw refusal(outcome.problem);
  return { text: outcome.text, pageImages: presentPages(outcome, options) };
}

function presentPages({ images, undrawn, hasPictures }: PdfContent, { askForPages }: DocumentOptions): Content[] {
  const blocks = images.flatMap(({ page, jpeg }) => [text(`[Image of page ${page}]`), imageBlock("image/jpeg", jpeg)]);
  if (undrawn.length > 0) {
    const rest = formatRanges(undrawn);
    blocks.push(text(`[Pages not shown yet: ${rest}.${askForPages ? ` Go on with ${askForPages(rest)}.` : ""}]`));
  } else if (hasPictures && images.length === 0 && askForPages) {
    blocks.push(text(`[To see the pictures on page N, use ${askForPages("N")}.]`));
  }
  return blocks;
}

/** The names of the streams in the container tell which program wrote it. */
function legacyProblem(bytes: Uint8Array): string {
  const container = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const has = (stream: string): boolean => container.includes(`${stream}\0`, 0, "utf16le");
  if (has("EncryptedPackage")) return "it has a password. Save a copy without the password";
  if (has("__properties_version1.0")) return "it is an Outlook message. Save it as .eml, or print it to a PDF";
  return "it is in the old Office format (doc, xls or ppt). Save it as docx, xlsx, pptx or PDF";
}
