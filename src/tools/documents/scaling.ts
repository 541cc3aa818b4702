// Decodes, scales and encodes images with libvips, which streams them: a photo is never in memory at its full size.
import Vips from "wasm-vips";
import { describeError } from "../../lib/errors.ts";
import { MAX_SIDE } from "./images.ts";

/** About 2,000 by 1,500. Providers scale down anything larger, and a JPEG of this size is always within their limit. */
const TARGET_PIXELS = 3_000_000;
const MAX_MEGAPIXELS = 300;
const JPEG_OPTIONS = { Q: 85, keep: "none" };

export interface ScaledImage {
  jpeg: Uint8Array;
  /** How it differs from the file, if in more than its format. */
  note?: string;
}

let loaded: typeof Vips | undefined;

async function loadVips(): Promise<typeof Vips> {
  if (!loaded) {
    // The optional decoders (AVIF, JPEG XL and SVG) would add 7 MB to the install.
    loaded = await Vips({ dynamicLibraries: [] });
    loaded.concurrency(1);
    loaded.Cache.max(0);
    loaded.blockUntrusted(true);
  }
  return loaded;
}

/** By how much to multiply the sides of an image for it to have that many pixels, and no side that a model refuses. */
export function scaleToFit(width: number, height: number, pixels: number): number {
  return Math.min(Math.sqrt(pixels / (width * height)), MAX_SIDE / Math.max(width, height));
}

/** An upright sRGB JPEG of the image, no larger than a model needs. */
export async function scaleImage(bytes: Uint8Array): Promise<ScaledImage> {
  const vips = await loadVips();
  const { width, height, pages } = orDamaged(() => {
    const header = vips.Image.newFromBuffer(bytes);
    const size = { width: header.width, height: header.height };
    const count = header.getTypeof("n-pages") ? header.getInt("n-pages") : 1;
    header.delete();
    return { ...size, pages: count };
  });
  if (width * height > MAX_MEGAPIXELS * 1e6) {
    throw new Error(
      `it has ${width}×${height} pixels, and the limit is ${MAX_MEGAPIXELS} million. Scale it down first`,
    );
  }
  const scale = Math.min(1, scaleToFit(width, height, TARGET_PIXELS));
  const side = Math.round(Math.max(width, height) * scale);
  return orDamaged(() => {
    // This also turns the image as its EXIF orientation says.
    const options = { height: side, size: "down", output_profile: "srgb", option_string: "fail_on=error" };
    const small = vips.Image.thumbnailBuffer(bytes, side, options).colourspace("srgb");
    const opaque = small.hasAlpha() ? small.flatten({ background: [255, 255, 255] }) : small;
    const notes = [
      scale < 1 && `The image is scaled down to ${Math.max(1, Math.floor(scale * 100))}% of its width and height.`,
      pages > 1 && `This is the first of its ${pages} pages or frames. Convert the file to PDF to see the others.`,
    ];
    return { jpeg: opaque.jpegsaveBuffer(JPEG_OPTIONS), note: notes.filter(Boolean).join(" ") || undefined };
  });
}

/** Encodes rows of opaque RGBA pixels. */
export async function encodeJpeg(pixels: Uint8Array, width: number, height: number): Promise<Uint8Array> {
  const vips = await loadVips();
  const image = vips.Image.newFromMemory(pixels, width, height, 4, vips.BandFormat.uchar);
  return image.extractBand(0, { n: 3 }).copy({ interpretation: "srgb" }).jpegsaveBuffer(JPEG_OPTIONS);
}

function orDamaged<T>(decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    // The library's exceptions carry their type and their text as a pair.
    const { message } = error as { message?: unknown };
    const detail = Array.isArray(message) ? String(message[1]) : describeError(error);
    throw new Error(`it is damaged (${detail.trim().split("\n").slice(0, 2).at(-1)})`);
  }
}
