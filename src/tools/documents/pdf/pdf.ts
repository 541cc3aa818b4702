// Reads a PDF page by page. Pages that text cannot convey, such as scans, are drawn as images, a few at a time.
import { oneLine } from "../../../lib/text/clip.ts";
import { parsePages } from "../ranges.ts";
import { descendants, parseXml, type XmlElement } from "../xml.ts";
import { describeAttachment, readAnnotations } from "./annotations.ts";
import {
  copyIn,
  copyOut,
  listOf,
  pdfium,
  readBox,
  readBytes,
  readString,
  readUnsigned,
  type PdfPage,
} from "./pdfium.ts";
import { readPageText } from "./text.ts";

const MAX_PAGES = 2000;
/** An A4 page at about 145 dots an inch, at which small print can be read. */
const PAGE_PIXELS = 2_000_000;
/** A scan may carry this many characters of real text, such as a page number and the scanner's name. */
const MAX_SCAN_CHARACTERS = 300;

// PDFium's constants.
const [PASSWORD_ERROR, SECURITY_ERROR] = [4, 5];
const [IMAGE_OBJECT, GROUP_OBJECT] = [3, 5];
const XFA_FORM = 2;
const [WITH_ANNOTATIONS, AS_RGBA] = [0x01, 0x10];
const WHITE = 0xffffffff;

export interface PdfRequest {
  /** The pages to read and draw, such as "5-8". Without it, all are read, and those that need it are drawn. */
  pages?: string;
  maxImages: number;
}

export interface PdfContent {
  text: string;
  images: { page: number; jpeg: Uint8Array }[];
  /** The pages that there was no room to draw. */
  undrawn: number[];
  /** Whether some pages have pictures beside their text. */
  hasPictures: boolean;
}

type Document = Pick<PdfPage, "document" | "form">;

/** The document is never closed: the process ends with its one job. */
export async function readPdf(bytes: Uint8Array, { pages, maxImages }: PdfRequest): Promise<PdfContent> {
  const pdf = openDocument(bytes);
  const count = pdfium.FPDF_GetPageCount(pdf.document);
  const numbers = parsePages(pages ?? "1-", count);
  if (numbers.length > MAX_PAGES) {
    throw new Error(`it has ${count} pages, and the limit is ${MAX_PAGES} at a time. Name the pages that you need`);
  }
  const content: PdfContent = { text: "", images: [], undrawn: [], hasPictures: false };
  const parts: string[] = [];
  for (const number of numbers) {
    const heading = `--- Page ${number} of ${count} ---`;
    const page = openPage(pdf, number);
    if (!page) {
      parts.push(`${heading}\n(This page is damaged, and cannot be read.)`);
      continue;
    }
    const { text, needsImage, hasPictures } = readPage(page);
    parts.push(`${heading}\n${text}`);
    content.hasPictures ||= hasPictures;
    if (needsImage || pages) {
      if (content.images.length < maxImages) content.images.push({ page: number, jpeg: await drawPage(page) });
      else content.undrawn.push(number);
    }
    closePage(page);
  }
  const attachments = listOf(pdfium.FPDFDoc_GetAttachmentCount(pdf.document), (index) => {
    return `[${describeAttachment(pdfium.FPDFDoc_GetAttachment(pdf.document, index))}]`;
  });
  return { ...content, text: [...parts, ...xfaValues(pdf), ...attachments].join("\n\n") };
}

function openDocument(bytes: Uint8Array): Document {
  const document = pdfium.FPDF_LoadMemDocument(copyIn(bytes), bytes.length, "");
  if (!document && [PASSWORD_ERROR, SECURITY_ERROR].includes(pdfium.FPDF_GetLastError())) {
    throw new Error("it is encrypted. Save a copy without the password");
  }
  if (!document || pdfium.FPDF_GetPageCount(document) < 1) {
    throw new Error("it is damaged or incomplete. Get a new copy of it");
  }
  return { document, form: pdfium.PDFiumExt_InitFormFillEnvironment(document, pdfium.PDFiumExt_OpenFormFillInfo()) };
}

function openPage(pdf: Document, number: number): PdfPage | undefined {
  const page = pdfium.FPDF_LoadPage(pdf.document, number - 1);
  if (!page) return undefined;
  pdfium.FORM_OnAfterLoadPage(page, pdf.form);
  return { ...pdf, page, text: pdfium.FPDFText_LoadPage(page) };
}

function closePage({ form, page, text }: PdfPage): void {
  pdfium.FPDFText_ClosePage(text);
  pdfium.FORM_OnBeforeClosePage(page, form);
  pdfium.FPDF_ClosePage(page);
}

function readPage(page: PdfPage): { text: string; needsImage: boolean; hasPictures: boolean } {
  const pageText = readPageText(page);
  const { overlays, remarks, needsImage } = readAnnotations(page, pageText);
  const objects = listOf(pdfium.FPDFPage_CountObjects(page.page), (index) =>
    pdfium.FPDFPage_GetObject(page.page, index),
  );
  const pictureShare = areaOf(objects.filter(holdsImage)) / areaOfPage(page);
  const text = pageText.merge(overlays);

  // A page without text that is not blank is a scan, or has its letters drawn as shapes.
  const isScan = pageText.isEmpty
    ? objects.length > 0
    : pictureShare > 0.3 && oneLine(text).length < MAX_SCAN_CHARACTERS;
  // Less than this is a logo.
  const hasPictures = !isScan && pictureShare > 0.03;
  const lines = [
    text,
    ...remarks,
    isScan && "(This page is a scan or a picture: see its image.)",
    pageText.isGarbled && "(This page's fonts garble its text: see its image.)",
    hasPictures && "(This page also has pictures.)",
  ];
  return {
    text: lines.filter(Boolean).join("\n") || "(This page is blank.)",
    needsImage: needsImage || isScan || pageText.isGarbled,
    hasPictures,
  };
}

function holdsImage(object: number): boolean {
  const kind = pdfium.FPDFPageObj_GetType(object);
  if (kind !== GROUP_OBJECT) return kind === IMAGE_OBJECT;
  const members = listOf(pdfium.FPDFFormObj_CountObjects(object), (index) =>
    pdfium.FPDFFormObj_GetObject(object, index),
  );
  return members.some(holdsImage);
}

function areaOf(objects: number[]): number {
  const boxes = objects.map((object) =>
    readBox((at) => pdfium.FPDFPageObj_GetBounds(object, at, at + 4, at + 8, at + 12)),
  );
  return boxes.reduce((sum, { left, right, top, bottom }) => sum + (right - left) * (top - bottom), 0);
}

function areaOfPage({ page }: PdfPage): number {
  return pdfium.FPDF_GetPageWidthF(page) * pdfium.FPDF_GetPageHeightF(page);
}

async function drawPage({ page, form }: PdfPage): Promise<Uint8Array> {
  const { encodeJpeg, scaleToFit } = await import("../scaling.ts");
  const [pointsWide, pointsHigh] = [pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)];
  const scale = scaleToFit(pointsWide, pointsHigh, PAGE_PIXELS);
  const [width, height] = [Math.floor(pointsWide * scale) || 1, Math.floor(pointsHigh * scale) || 1];
  const bitmap = pdfium.FPDFBitmap_Create(width, height, 0);
  pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, WHITE);
  pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, WITH_ANNOTATIONS | AS_RGBA);
  pdfium.FPDF_FFLDraw(form, bitmap, page, 0, 0, width, height, 0, WITH_ANNOTATIONS | AS_RGBA);
  const pixels = copyOut(pdfium.FPDFBitmap_GetBuffer(bitmap), width * height * 4);
  pdfium.FPDFBitmap_Destroy(bitmap);
  return encodeJpeg(pixels, width, height);
}

/** An XFA form's pages say only that Adobe Reader is needed. What was filled in is kept as XML. */
function xfaValues({ document }: Document): string[] {
  if (pdfium.FPDF_GetFormType(document) !== XFA_FORM) return [];
  const packets = listOf(pdfium.FPDF_GetXFAPacketCount(document), (index) =>
    readString((buffer, size) => pdfium.FPDF_GetXFAPacketName(document, index, buffer, size), "utf8"),
  );
  // A form that is not split into packets has one, without a name.
  const index = Math.max(0, packets.indexOf("datasets"));
  const xml = readBytes((buffer, size) =>
    readUnsigned((length) => pdfium.FPDF_GetXFAPacketContent(document, index, buffer, size, length)),
  );
  const values = (element: XmlElement, path: string): string[] =>
    element.children.length > 0
      ? element.children.flatMap((child) => values(child, path ? `${path}.${child.name}` : child.name))
      : [`${path}: ${element.text.trim() || "(empty)"}`];
  const data = xml.length > 0 ? descendants(parseXml(xml), "data")[0] : undefined;
  const heading = "--- XFA form: only Adobe Reader shows its pages, but these are its values ---";
  return [[heading, ...(data ? values(data, "") : ["(none)"])].join("\n")];
}
