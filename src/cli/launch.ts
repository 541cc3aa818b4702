#!/usr/bin/env node
// The bin. It runs the bundle of main.ts from V8's compiled code, which Node 20 does not keep by itself: compiling
// afresh is a third of a one-shot's time. The cache lies beside the bundle, so whoever can write one can write both.
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

/** Holds a hash of the content, since V8 tells one script from another only by its length. Set by the build. */
declare const BUNDLE: string;

/** A cache holds the functions that have run so far, so it is brought up to date now and then. */
const REFRESH_MS = 24 * 60 * 60_000;

/** V8 runs a cache without checking it, and crashes on a damaged one. So each begins with a checksum of the rest. */
const CHECKSUM_BYTES = 4;

const bundle = join(__dirname, BUNDLE);
const cacheFor = (command: string): string => `${bundle}.${process.version}.${command}.cache`;
const own = cacheFor(process.argv.find((word) => word === "agent" || word === "gateway") ?? "other");
interface Cache {
  data: Buffer;
  fresh: boolean;
}

function read(file: string): Cache | undefined {
  try {
    const content = readFileSync(file);
    const data = content.subarray(CHECKSUM_BYTES);
    if (data.length === 0 || content.readUInt32BE() !== crc32(data)) return undefined;
    return { data, fresh: file === own && Date.now() - statSync(file).mtimeMs < REFRESH_MS };
  } catch {
    return undefined;
  }
}

function write(data: Buffer): void {
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32BE(crc32(data));
  const draft = `${own}.${process.pid}`;
  try {
    writeFileSync(draft, Buffer.concat([checksum, data]));
    renameSync(draft, own);
  } finally {
    rmSync(draft, { force: true });
  }
}

function compile(cache: Cache | undefined): { script: Script; fresh: boolean } {
  const script = new Script(readFileSync(bundle, "latin1"), { filename: bundle, cachedData: cache?.data });
  return { script, fresh: cache?.fresh === true && !script.cachedDataRejected };
}

// The build leaves a small one, which also serves an installation that its user cannot write to.
const { script, fresh } = compile(read(own) ?? read(cacheFor("other")));

if (!fresh) {
  process.once("exit", (code) => {
    try {
      // The bundle is gone after an upgrade.
      if (code === 0 && !process.argv.includes("--help") && existsSync(bundle)) write(script.createCachedData());
    } catch {
      // The next start is slower, and that is all.
    }
  });
}

(script.runInThisContext() as (require: NodeJS.Require, file: string, folder: string) => void)(
  require,
  bundle,
  __dirname,
);
