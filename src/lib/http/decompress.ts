// Undoes the Content-Encoding of a response.
import type { Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";

/** By the encoding's name, in lower case. */
export const DECOMPRESSORS: Map<string, () => Transform> = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);
