// Writes and reads a backup's file: a gzipped tar, as a stream. The checksum of gzip covers every byte of it.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { Header, Parser, Pax, type ReadEntry } from "tar";

const BLOCK = 512;
export const CHUNK_BYTES: number = 2 ** 20;

/** A folder comes before what is in it. */
export type ArchiveEntry = { path: string; mode: number; mtime: Date } & (
  | { type: "Directory" }
  | { type: "SymbolicLink"; linkpath: string }
  | { type: "File"; size: number; content: Iterable<Buffer> }
);

/** Writes a new file that only its user can read. */
export async function writeArchive(file: string, entries: Iterable<ArchiveEntry>, signal: AbortSignal): Promise<void> {
  await pipeline(
    inChunks(tarBlocks(entries)),
    // Much of a large home is compressed already, and a higher level would only take longer.
    createGzip({ level: 1, chunkSize: CHUNK_BYTES }),
    fs.createWriteStream(file, { fd: fs.openSync(file, "wx", 0o600) }),
    { signal },
  );
}

/**
 * The tar library's own packer is not used, because it fails on a file that changes while it is read. Files do that
 * while the gateway runs.
 */
function* tarBlocks(entries: Iterable<ArchiveEntry>): Generator<Buffer> {
  for (const entry of entries) {
    const path = entry.type === "Directory" ? `${entry.path}/` : entry.path;
    const fields = { size: 0, ...entry, path };
    const block = Buffer.alloc(BLOCK);
    const needsLongForm = new Header({ uid: 0, gid: 0, ...fields }).encode(block);
    if (needsLongForm) yield new Pax(fields).encode();
    yield block;
    if (entry.type !== "File") continue;
    yield* entry.content;
    yield Buffer.alloc((BLOCK - (entry.size % BLOCK)) % BLOCK);
  }
  yield Buffer.alloc(2 * BLOCK);
}

/** Each write to zlib is a trip to another thread, so small pieces are joined. */
function* inChunks(pieces: Iterable<Buffer>): Generator<Buffer> {
  let [held, bytes] = [[] as Buffer[], 0];
  for (const piece of pieces) {
    held.push(piece);
    bytes += piece.length;
    if (bytes < CHUNK_BYTES) continue;
    yield Buffer.concat(held);
    [held, bytes] = [[], 0];
  }
  yield Buffer.concat(held);
}

/** The text of an archive's first entry, if that has this name. */
export async function readFirstEntry(file: string, name: string): Promise<string | undefined> {
  let text: string | undefined;
  const parser = new Parser({
    onReadEntry: (entry) =>
      entry.path === name ? entry.on("data", (bytes) => (text = (text ?? "") + bytes.toString())) : entry.resume(),
  });
  try {
    // Only the first chunk is read, which is far longer than a manifest.
    for await (const chunk of fs.createReadStream(file, { end: 2 ** 16 }).pipe(createGunzip({ chunkSize: 2 ** 16 }))) {
      parser.write(chunk as Buffer);
      break;
    }
  } catch {
    // It is not gzip.
  }
  return text;
}

/**
 * Unpacks into an empty folder. The tar library's own unpacker changes or drops links that lead outside the folder, but
 * a virtualenv or a linked skill needs them. Here links are kept, and no file is ever written through one.
 */
export async function unpackArchive(
  file: string,
  folder: string,
  {
    onBytes,
    rewriteLink,
    signal,
  }: { onBytes(count: number): void; rewriteLink(target: string): string; signal: AbortSignal },
): Promise<void> {
  const folders = new Set(["."]);
  let open: number | undefined;

  function take(entry: ReadEntry): void {
    const name = entry.path.replace(/\/$/, "");
    if (!folders.has(dirname(name)) || name.split("/").includes("..")) throw new Error(`it has a stray entry, ${name}`);
    const path = join(folder, name);
    const mode = (entry.mode ?? 0o600) & 0o777;
    if (entry.type === "File") return takeFile(entry, path, mode);
    if (entry.type === "SymbolicLink") fs.symlinkSync(rewriteLink(entry.linkpath ?? ""), path);
    else if (entry.type === "Directory") {
      fs.mkdirSync(path);
      fs.chmodSync(path, mode | 0o700);
      folders.add(name);
    } else throw new Error(`it has a stray entry, ${name}`);
    entry.resume();
  }

  function takeFile(entry: ReadEntry, path: string, mode: number): void {
    const fd = (open = fs.openSync(path, "wx", 0o600));
    entry.on("end", () => {
      fs.fchmodSync(fd, mode);
      if (entry.mtime) fs.futimesSync(fd, entry.mtime, entry.mtime);
      open = undefined;
      fs.closeSync(fd);
    });
    entry.on("data", (bytes) => {
      fs.writeFileSync(fd, bytes);
      onBytes(bytes.length);
    });
  }

  // The parser calls back before `write` returns, so what is thrown above comes out of `write`.
  const parser = new Parser({ strict: true, onReadEntry: take }).on("error", (error: Error) => {
    throw error;
  });
  async function parse(chunks: AsyncIterable<Buffer>): Promise<void> {
    for await (const chunk of chunks) parser.write(chunk);
    parser.end();
  }
  try {
    const source = fs.createReadStream(file, { highWaterMark: CHUNK_BYTES });
    await pipeline(source, createGunzip({ chunkSize: CHUNK_BYTES }), parse, { signal });
  } finally {
    if (open !== undefined) fs.closeSync(open);
  }
}
