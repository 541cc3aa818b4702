// PDFium, the PDF engine of Chrome, as WebAssembly. It holds the predefined CJK character maps and the standard fonts.
// Its interface is C's: objects are numbers, and results are written to memory that the caller provides.
import { init, type WrappedPdfiumModule } from "@embedpdf/pdfium";

export const pdfium: WrappedPdfiumModule = await init({});
pdfium.PDFiumExt_Init();

const { malloc, free } = pdfium.pdfium.wasmExports;
/** The arrays are replaced whenever the memory grows, so they are looked up at each use. */
const memory = pdfium.pdfium as unknown as { HEAPU8: Uint8Array; HEAPF32: Float32Array };

type PerCharacter =
  | "GetUnicode"
  | "HasUnicodeMapError"
  | "GetTextObject"
  | "IsGenerated"
  | "GetLooseCharBox"
  | "GetCharOrigin";
/** The functions that are called for each character, without the package's wrappers, which are ten times slower. */
export const direct = pdfium.pdfium.wasmExports as unknown as Pick<WrappedPdfiumModule, `FPDFText_${PerCharacter}`>;

/** Room for the numbers that a function returns. */
const FLOATS = malloc(32);

/** The handles of an open page. */
export interface PdfPage {
  document: number;
  /** The document's form fields. */
  form: number;
  page: number;
  /** The page's characters. */
  text: number;
}

/** In points, from the page's lower left corner. */
export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export function copyIn(bytes: Uint8Array): number {
  const pointer = malloc(bytes.length);
  memory.HEAPU8.set(bytes, pointer);
  return pointer;
}

export function copyOut(pointer: number, length: number): Buffer {
  return Buffer.from(memory.HEAPU8.subarray(pointer, pointer + length));
}

/** Calls a function twice: without a buffer, for the size in bytes that it needs, and then with one. */
export function readBytes(fill: (buffer: number, size: number) => number): Buffer {
  const size = fill(0, 0);
  const buffer = malloc(size);
  fill(buffer, size);
  const bytes = copyOut(buffer, size);
  free(buffer);
  return bytes;
}

/** As `readBytes`, for a function that writes a string. */
export function readString(
  fill: (buffer: number, size: number) => number,
  encoding: BufferEncoding = "utf16le",
): string {
  return readBytes(fill).toString(encoding).replaceAll("\0", "").replace(/\r\n?/g, "\n").trim();
}

/** Calls a function that writes up to eight floats. */
export function readFloats(fill: (pointer: number) => unknown): Float32Array {
  memory.HEAPF32.fill(0, FLOATS / 4, FLOATS / 4 + 8);
  fill(FLOATS);
  return memory.HEAPF32.slice(FLOATS / 4, FLOATS / 4 + 8);
}

/** Calls a function that writes a rectangle. Files give its corners in either order. */
export function readBox(fill: (pointer: number) => unknown): Box {
  const [x1 = 0, y1 = 0, x2 = 0, y2 = 0] = readFloats(fill);
  return { left: Math.min(x1, x2), right: Math.max(x1, x2), bottom: Math.min(y1, y2), top: Math.max(y1, y2) };
}

export const heightOf = (box: Box): number => box.top - box.bottom;

/** The box of a character, as high as its font. */
export function boxOf({ text }: PdfPage, index: number): Box {
  return readBox((pointer) => direct.FPDFText_GetLooseCharBox(text, index, pointer));
}

/** The height on the page of the line that a character stands on. */
export function baselineOf({ text }: PdfPage, index: number): number {
  return new Float64Array(readFloats((at) => direct.FPDFText_GetCharOrigin(text, index, at, at + 8)).buffer)[1] ?? 0;
}

/** The items of one of PDFium's lists. A negative count is its way to report an error. */
export function listOf<T>(count: number, item: (index: number) => T): T[] {
  return Array.from({ length: Math.max(0, count) }, (_, index) => item(index));
}

/** Calls a function that writes one unsigned integer. */
export function readUnsigned(fill: (pointer: number) => unknown): number {
  return new Uint32Array(readFloats(fill).buffer)[0] ?? 0;
}
