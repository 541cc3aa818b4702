import { crc32, deflateSync } from "node:zlib";

/** A valid black PNG. */
export function png(width = 8, height = 8): Buffer {
  const chunk = (type: string, data: Buffer) => {
    const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    bytes.writeUInt32BE(data.length);
    bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
    return bytes;
  };
  const header = Buffer.alloc(13);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  header[8] = 8;
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", header),
    chunk("IDAT", deflateSync(Buffer.alloc((width + 1) * height))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/** The media type that the bytes themselves have, and for PNG and GIF the longer side in pixels. */
export function inspectImage(data: Buffer): { type: string; side: number } | undefined {
  const head = data.toString("latin1", 0, 24);
  if (head.startsWith("\x89PNG") && head.length === 24) {
    return { type: "image/png", side: Math.max(data.readUInt32BE(16), data.readUInt32BE(20)) };
  }
  if (head.startsWith("GIF8") && head.length >= 10) {
    return { type: "image/gif", side: Math.max(data.readUInt16LE(6), data.readUInt16LE(8)) };
  }
  if (head.startsWith("\xff\xd8\xff")) return { type: "image/jpeg", side: 0 };
  if (head.startsWith("RIFF") && head.slice(8, 12) === "WEBP") return { type: "image/webp", side: 0 };
  return undefined;
}
