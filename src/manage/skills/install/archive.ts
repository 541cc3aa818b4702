// Reads a zip or tar archive into a SourceTree in memory, within the size limits.
import { unzipSync } from "fflate";
import { Parser } from "tar";
import { innerPath, sizeLimiter, NOT_SHIPPED, SOURCE_LIMIT, type SourceEntry, type SourceTree } from "./source-tree.ts";

const FILE_TYPE = 0o170000;
const SYMBOLIC_LINK = 0o120000;

/** A zip or a tar, plain or compressed, whatever its name says. */
export async function archiveTree(bytes: Buffer): Promise<SourceTree> {
  return bytes.toString("latin1", 0, 2) === "PK" ? zipTree(bytes) : tarTree(bytes);
}

function zipTree(bytes: Buffer): SourceTree {
  // The zip command and macOS write UTF-8 names without saying so.
  const filenameDecoder = (name: Uint8Array): string => Buffer.from(name).toString();
  const count = sizeLimiter("it", SOURCE_LIMIT);
  const modes = new Map<string, number>();
  const contents = unzipSync(bytes, {
    filenameDecoder,
    filter({ name, attrs, size, originalSize }) {
      count(Math.max(size, originalSize));
      modes.set(name, attrs >>> 16);
      return !NOT_SHIPPED.test(innerPath(name)) && !/[/\\]$/.test(name);
    },
  });
  const entries = new Map<string, SourceEntry>();
  const files = new Map<string, Uint8Array>();
  for (const [name, content] of Object.entries(contents)) {
    const [path, mode] = [innerPath(name), modes.get(name) ?? 0];
    const isLink = (mode & FILE_TYPE) === SYMBOLIC_LINK;
    entries.set(
      path,
      isLink ? { link: Buffer.from(content).toString() } : { mode: mode || 0o644, size: content.length },
    );
    files.set(path, content);
  }
  return { entries, read: async (paths) => paths.map((path) => files.get(path) ?? new Uint8Array()) };
}

async function tarTree(bytes: Buffer): Promise<SourceTree> {
  const count = sizeLimiter("it", SOURCE_LIMIT);
  const entries = new Map<string, SourceEntry>();
  const chunks = new Map<string, Buffer[]>();
  await new Promise((resolve, reject) => {
    const parser = new Parser({
      strict: true,
      onReadEntry(entry) {
        try {
          count(entry.size);
          const path = innerPath(entry.path);
          const { type, size, mode = 0o644, linkpath = "" } = entry;
          if (type === "SymbolicLink") {
            entries.set(path, { link: linkpath });
          } else if (type === "Link") {
            const first = innerPath(linkpath);
            entries.set(path, entries.get(first) ?? { link: `/${first}` });
            chunks.set(path, chunks.get(first) ?? []);
          } else if (type.endsWith("File")) {
            const content: Buffer[] = [];
            entries.set(path, { mode, size });
            chunks.set(path, content);
            entry.on("data", (chunk) => content.push(chunk));
          }
          if (NOT_SHIPPED.test(path)) entries.delete(path);
          entry.resume();
        } catch (error) {
          parser.abort(error instanceof Error ? error : new Error(String(error)));
        }
      },
    });
    const unreadable = new Error("it is not a zip or tar archive, or it is damaged");
    parser.on("error", (error: Error) => reject(error.message.startsWith("TAR_") ? unreadable : error));
    parser.on("end", resolve);
    // A piece is inflated whole before its entries are counted, so small pieces keep memory bounded.
    for (let at = 0; at < bytes.length; at += 2 ** 14) parser.write(bytes.subarray(at, at + 2 ** 14));
    parser.end();
  });
  return { entries, read: async (paths) => paths.map((path) => Buffer.concat(chunks.get(path) ?? [])) };
}
