// Converts an image to a format and size that models accept. A refused image would fail every later request too.
import type { Image } from "../../domain/messages.ts";

/** Providers take 5 MB of base64 for one image. */
const MAX_BYTES = 3.75 * 2 ** 20;
export const MAX_SIDE = 8000;
const SCALING_SECONDS = 60;

/** How the files of each format begin. The rest of a file is not needed to tell what it is. */
const SIGNATURES = {
  JPEG: /^ffd8ff/,
  PNG: /^89504e470d0a1a0a/,
  GIF: /^474946383[79]61/,
  WebP: /^52494646.{8}57454250/,
  TIFF: /^(49492a00|4d4d002a)/,
  HEIC: /^0000.{4}66747970(686569|686576|6d696631|6d736631)/,
  AVIF: /^0000.{4}66747970617669/,
  BMP: /^424d.{8}00000000/,
  "JPEG XL": /^(ff0a|0000000c4a584c20)/,
  "JPEG 2000": /^0000000c6a502020/,
  Photoshop: /^38425053000[12]/,
};
type Format = keyof typeof SIGNATURES;

/** The formats that models take as they are. */
const MEDIA_TYPES: Partial<Record<Format, Image["mediaType"]>> = {
  JPEG: "image/jpeg",
  PNG: "image/png",
  GIF: "image/gif",
  WebP: "image/webp",
};

/** `note` tells the model how the image differs from the file. A `problem` is a clause, such as "it is damaged". */
export type PreparedImage = { image: Image; note?: string } | { problem: string };

function formatOf(bytes: Uint8Array): Format | undefined {
  const head = Buffer.from(bytes.subarray(0, 12)).toString("hex");
  return (Object.keys(SIGNATURES) as Format[]).find((format) => SIGNATURES[format].test(head));
}

/** Whether a file is one for `prepareImage`, going by its first bytes. */
export function isImage(head: Uint8Array): boolean {
  return formatOf(head) !== undefined;
}

export function imageBlock(mediaType: Image["mediaType"], bytes: Uint8Array): Image {
  return { type: "image", mediaType, base64: Buffer.from(bytes).toString("base64") };
}

/** The image as it is if a model takes it so. Otherwise a JPEG of it, upright and scaled down. */
export async function prepareImage(bytes: Uint8Array, signal?: AbortSignal): Promise<PreparedImage> {
  const format = formatOf(bytes);
  if (!format) return { problem: "it is not a JPEG, PNG, GIF, WebP or TIFF image" };
  const mediaType = MEDIA_TYPES[format];
  if (!mediaType && format !== "TIFF") {
    const inChat = format === "HEIC" ? ", or send it as a photo instead of a file" : "";
    return { problem: `it is in the ${format} format, which models do not take. Save it as JPEG or PNG${inChat}` };
  }
  if (mediaType && (await fitsAsItIs(bytes))) return { image: imageBlock(mediaType, bytes) };

  const { convert } = await import("./convert.ts");
  const outcome = await convert({ format: "image", bytes }, SCALING_SECONDS, signal);
  if ("problem" in outcome) return outcome;
  return { image: imageBlock("image/jpeg", outcome.jpeg), note: outcome.note };
}

async function fitsAsItIs(bytes: Uint8Array): Promise<boolean> {
  if (bytes.length > MAX_BYTES) return false;
  const { imageMeta } = await import("image-meta");
  try {
    const { width, height, orientation = 1 } = imageMeta(bytes);
    // Models ignore the EXIF orientation, and would see a phone's photo on its side.
    return height > 0 && Math.max(width, height) <= MAX_SIDE && orientation <= 1;
  } catch {
    // The decoder will tell what is wrong with the file.
    return false;
  }
}
