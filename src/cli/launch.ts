#!/usr/bin/env node
// The `nanobot` executable. It runs the bundle of main.ts from a cache of V8's compiled code, which Node 20 does not
// keep by itself. Compiling takes a third of the time of `agent -m`. The cache lies beside the bundle, so only someone
// who could change the program anyway can change the cache.
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

/**
 * The bundle's file name, set by the build. It holds a hash of the content, because V8 checks only a script's length
 * before it uses a cache.
 */
declare const BUNDLE: string;

/** A cache holds only the functions that had run when it was written, so it is written again after this long. */
const REFRESH_MS = 24 * 60 * 60_000;

/** V8 runs a cache without checking it, and crashes on a damaged one. So each begins with a checksum of the rest. */
const CHECKSUM_BYTES = 4;

const bundle = join(__dirname, BUNDLE);
const cacheFor = (command: string): string => `${bundle}.${process.version}.${command}.cache`;
/** These run the most code. Each cache takes over a megabyte of disk, so the other commands share one. */
const WITH_OWN_CACHE = ["agent", "gateway", "skills"];
const own = cacheFor(process.argv.find((word) => WITH_OWN_CACHE.includes(word)) ?? "other");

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

// The build writes the "other" cache. It is the fallback, and the only cache of an installation that is read-only.
const { script, fresh } = compile(read(own) ?? read(cacheFor("other")));

if (!fresh) {
  process.once("exit", (code) => {
    try {
      // An upgrade may have removed this bundle while it ran, and its cache would then be litter.
      if (code === 0 && !process.argv.includes("--help") && existsSync(bundle)) write(script.createCachedData());
    } catch {
      // Without the cache the next start is only slower.
    }
  });
}

(script.runInThisContext() as (require: NodeJS.Require, file: string, folder: string) => void)(
  require,
  bundle,
  __dirname,
);
