export { imageProblem, imageType } from "./images.ts";

const MAX_BYTES = 50 * 2 ** 20;

/** `legacy` is the container of .doc and .xls files, and of any Office file that has a password. */
function formatOf(name: string, bytes: Uint8Array): "pdf" | "office" | "legacy" | undefined {
  const head = Buffer.from(bytes.subarray(0, 1024)).toString("latin1");
  const office = /\.(doc|xls)[xm]?$/i.test(name);
  if (head.startsWith("%PDF-") || (/\.pdf$/i.test(name) && head.includes("%PDF-"))) return "pdf";
  if (head.startsWith("PK\x03\x04") && (office || head.includes("[Content_Types].xml"))) return "office";
  return office && head.startsWith("\xd0\xcf\x11\xe0") ? "legacy" : undefined;
}

/** Whether a file is one for `documentText`, going by its name and its first kilobyte. */
export function isDocument(name: string, head: Uint8Array): boolean {
  return formatOf(name, head) !== undefined;
}

/** A PDF page by page, a Word file as Markdown, or each sheet of an Excel file as CSV. */
export async function documentText(name: string, bytes: Uint8Array, signal?: AbortSignal): Promise<string> {
  const refusal = (cause: string): Error => new Error(`Cannot read ${name}: ${cause}.`);
  const format = formatOf(name, bytes);
  if (!format) throw refusal("it is not a PDF, docx or xlsx file");
  if (format === "legacy") {
    throw refusal("it has a password, or is in the old Office format. Save it as docx or xlsx, without a password");
  }
  if (bytes.length > MAX_BYTES) throw refusal(`it is larger than the limit of ${MAX_BYTES / 2 ** 20} MB`);
  const { convert } = await import("./convert.ts");
  const outcome = await convert({ format, bytes }, 30, signal);
  if ("problem" in outcome) throw refusal(outcome.problem);
  return outcome.text;
}
