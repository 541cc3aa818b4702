import type { Image } from "../agent/messages.ts";

const MAX_BASE64_BYTES = 5 * 2 ** 20;
const MAX_SIDE = 8000;

type Size = [width: number, height: number];

export function imageType(bytes: Uint8Array): Image["mediaType"] | undefined {
  const head = String.fromCharCode(...bytes.subarray(0, 12));
  if (head.startsWith("\x89PNG\r\n\x1a\n")) return "image/png";
  if (head.startsWith("\xff\xd8\xff")) return "image/jpeg";
  if (/^GIF8[79]a/.test(head)) return "image/gif";
  return head.startsWith("RIFF") && head.endsWith("WEBP") ? "image/webp" : undefined;
}

/** Why a model would refuse this image, as a clause. Once stored, such an image would fail every later request too. */
export function imageProblem(bytes: Uint8Array): string | undefined {
  const type = imageType(bytes);
  if (!type) return "it is not a JPEG, PNG, GIF or WebP image";
  if (Math.ceil(bytes.length / 3) * 4 > MAX_BASE64_BYTES) {
    const megabytes = (bytes.length / 2 ** 20).toFixed(2);
    return `it is ${megabytes} MB, and a model takes images of up to 3.75 MB (5 MB once encoded)`;
  }
  const [width, height] = sizeOf(type, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  if (!width || !height) return "it is damaged";
  if (Math.max(width, height) <= MAX_SIDE) return undefined;
  return `it is ${width}×${height} pixels, and a model takes up to ${MAX_SIDE} on each side`;
}

function sizeOf(type: Image["mediaType"], data: Buffer): Size {
  if (data.length < 30) return [0, 0];
  switch (type) {
    case "image/png":
      return [data.readUInt32BE(16), data.readUInt32BE(20)];
    case "image/gif":
      return [data.readUInt16LE(6), data.readUInt16LE(8)];
    case "image/webp":
      return webpSize(data);
    case "image/jpeg":
      return jpegSize(data);
  }
}

function webpSize(data: Buffer): Size {
  const variant = data.toString("latin1", 12, 16);
  if (variant === "VP8X") return [data.readUIntLE(24, 3) + 1, data.readUIntLE(27, 3) + 1];
  if (variant !== "VP8L") return [data.readUInt16LE(26) & 0x3fff, data.readUInt16LE(28) & 0x3fff];
  const bits = data.readUInt32LE(21);
  return [(bits & 0x3fff) + 1, ((bits >> 14) & 0x3fff) + 1];
}

/** Steps over whole segments, since one of them may hold a thumbnail with a size of its own. */
function jpegSize(data: Buffer): Size {
  for (let at = 2; at + 9 <= data.length;) {
    const marker = data.readUInt8(at + 1);
    const isFrame = marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (data[at] !== 0xff || marker === 0xff) at += 1;
    else if (isFrame) return [data.readUInt16BE(at + 7), data.readUInt16BE(at + 5)];
    else at += 2 + data.readUInt16BE(at + 2);
  }
  return [0, 0];
}
