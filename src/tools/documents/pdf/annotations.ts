// What is laid over a PDF page: the values of form fields, comments, highlights, stamps and links.
import { listOf, pdfium, readBox, readFloats, readString, type Box, type PdfPage } from "./pdfium.ts";
import type { Overlay, PageText } from "./text.ts";

/** PDFium's numbers for the kinds of annotation. */
const [LINK, TYPED_TEXT, STAMP, INK, POPUP, ATTACHMENT, FIELD] = [2, 3, 13, 15, 16, 17, 20];
const TEXT_MARKS: Record<number, string> = {
  9: "Highlight",
  10: "Underline",
  11: "Underline",
  12: "Strike-out",
  28: "Redaction mark",
};
const OTHER_KINDS: Record<number, string> = { 1: "Comment", 14: "Insertion", [STAMP]: "Stamp", [INK]: "Handwriting" };

/** PDFium's numbers for the kinds of field. */
const [BUTTON, CHECKBOX, RADIO, DROPDOWN, LIST, SIGNATURE] = [1, 2, 3, 4, 5, 7];
const HIDDEN_FLAG = 2;

export interface Annotations {
  /** Fields and typed-on text, which belong in the page's text. */
  overlays: Overlay[];
  /** The others, a line for each. */
  remarks: string[];
  /** Whether some can only be seen, as handwriting and stamps can. */
  needsImage: boolean;
}

export function readAnnotations(page: PdfPage, text: PageText): Annotations {
  const found: Annotations = { overlays: [], remarks: [], needsImage: false };
  for (const annotation of listOf(pdfium.FPDFPage_GetAnnotCount(page.page), (index) =>
    pdfium.FPDFPage_GetAnnot(page.page, index),
  )) {
    const kind = pdfium.FPDFAnnot_GetSubtype(annotation);
    const box = readBox((pointer) => pdfium.FPDFAnnot_GetRect(annotation, pointer));
    const hidden = pdfium.FPDFAnnot_GetFlags(annotation) & HIDDEN_FLAG ? "hidden " : "";
    if (kind === FIELD || kind === TYPED_TEXT) {
      const content = kind === FIELD ? describeField(page, annotation) : `added text: ${entry(annotation, "Contents")}`;
      if (content) found.overlays.push({ text: `[${hidden}${content}]`, box });
    } else if (kind !== POPUP) {
      const remark =
        kind === LINK ? describeLink(page, annotation, () => text.within([box])) : describeMark(annotation, kind, text);
      if (remark) found.remarks.push(`[${hidden}${remark}]`);
      found.needsImage ||= kind === INK || kind === STAMP;
    }
    pdfium.FPDFPage_CloseAnnot(annotation);
  }
  return found;
}

function entry(annotation: number, key: string): string {
  return readString((buffer, size) => pdfium.FPDFAnnot_GetStringValue(annotation, key, buffer, size));
}

function describeField({ form }: PdfPage, field: number): string | undefined {
  const kind = pdfium.FPDFAnnot_GetFormFieldType(form, field);
  if (kind === BUTTON) return undefined;
  const read = (get: (form: number, field: number, buffer: number, size: number) => number): string =>
    readString((buffer, size) => get(form, field, buffer, size));
  // The alternate name is the one meant for people. A field that the form does not list has only its own entries.
  const name =
    read(pdfium.FPDFAnnot_GetFormFieldAlternateName) || read(pdfium.FPDFAnnot_GetFormFieldName) || entry(field, "T");
  if (kind === CHECKBOX || kind === RADIO) {
    const option = kind === RADIO ? `, option ${read(pdfium.FPDFAnnot_GetFormFieldExportValue)}` : "";
    return `${name}${option}: ${pdfium.FPDFAnnot_IsChecked(form, field) ? "checked" : "not checked"}`;
  }
  if (kind === SIGNATURE) {
    return `${name}: ${pdfium.FPDFAnnot_HasKey(field, "V") ? "signed (not verified)" : "no digital signature"}`;
  }
  const chosen = kind === DROPDOWN || kind === LIST ? chosenOptions(form, field) : "";
  return `${name}: ${chosen || read(pdfium.FPDFAnnot_GetFormFieldValue) || entry(field, "V") || "(empty)"}`;
}

/** The labels that a person sees. The field's value may be only a code. */
function chosenOptions(form: number, field: number): string {
  return listOf(pdfium.FPDFAnnot_GetOptionCount(form, field), (index) => index)
    .filter((index) => pdfium.FPDFAnnot_IsOptionSelected(form, field, index))
    .map((index) => readString((buffer, size) => pdfium.FPDFAnnot_GetOptionLabel(form, field, index, buffer, size)))
    .join("; ");
}

/** Nothing for a link within the document, or for one whose text is its address. */
function describeLink({ document }: PdfPage, annotation: number, readLabel: () => string): string | undefined {
  const action = pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation));
  const url =
    action && readString((buffer, size) => pdfium.FPDFAction_GetURIPath(document, action, buffer, size), "utf8");
  if (!url) return undefined;
  const label = readLabel();
  return label.includes(url) ? undefined : `Link${label && ` on "${label}"`}: ${url}`;
}

function describeMark(annotation: number, kind: number, text: PageText): string {
  if (kind === ATTACHMENT) return describeAttachment(pdfium.FPDFAnnot_GetFileAttachment(annotation));
  const [author, comment] = [entry(annotation, "T"), entry(annotation, "Contents")];
  const marked = TEXT_MARKS[kind] ? text.within(markedBoxes(annotation)) : "";
  const isReply = pdfium.FPDFAnnot_HasKey(annotation, "IRT");
  const name = isReply ? "Reply" : (TEXT_MARKS[kind] ?? OTHER_KINDS[kind] ?? "Drawing");
  return `${name}${author && ` by ${author}`}${marked && ` on "${marked}"`}${comment && `: ${comment}`}`;
}

export function describeAttachment(attachment: number): string {
  const name = readString((buffer, size) => pdfium.FPDFAttachment_GetName(attachment, buffer, size));
  return `Attached file, not read: ${name}`;
}

/** A mark has four corners for each line that it covers. */
function markedBoxes(annotation: number): Box[] {
  const boxes = listOf(pdfium.FPDFAnnot_CountAttachmentPoints(annotation), (index) => {
    const corners = readFloats((pointer) => pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, pointer));
    const [xs, ys] = [corners.filter((_, at) => at % 2 === 0), corners.filter((_, at) => at % 2 === 1)];
    return { left: Math.min(...xs), right: Math.max(...xs), bottom: Math.min(...ys), top: Math.max(...ys) };
  });
  return boxes.length > 0 ? boxes : [readBox((pointer) => pdfium.FPDFAnnot_GetRect(annotation, pointer))];
}
