import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { pipeline, Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { createFetch, readBody } from "../net/fetch.ts";
import { isPublic } from "./address.ts";
import type { Whitelist } from "./whitelist.ts";

export interface Download {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  contentType: string;
  bytes: Buffer;
}

const MAX_BYTES = 20 * 2 ** 20;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; nanobot)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip, br",
};
const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** Gets a URL that the model chose. Every connection, also after a redirect, goes to an address that is allowed. */
export async function download(start: URL, whitelist: Whitelist, signal: AbortSignal): Promise<Download> {
  const allows: Whitelist = (host, address) => isPublic(address) || whitelist(host, address);
  const fetch = createFetch({ lookup: lookupOnly(allows) });
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!/^https?:$/.test(url.protocol)) throw new Error("only http:// and https:// addresses can be fetched");
    // Node looks up names only.
    const host = url.hostname.replace(/^\[|\]$/g, "");
    if (isIP(host) && !allows(host, host)) throw refusal(host);
    const response = await fetch(url, { headers: HEADERS, signal });
    const { status, headers } = response;
    const location = headers.get("location");
    if (!location || !REDIRECTS.includes(status)) {
      return { url, status, contentType: headers.get("content-type") ?? "", bytes: await bodyOf(response) };
    }
    await response.body?.cancel();
    // Headers arrive as Latin-1, and servers write UTF-8 in this one.
    url = new URL(Buffer.from(location, "latin1").toString(), url);
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** The socket gets the very addresses that were checked, so a name cannot change its answer in between. */
function lookupOnly(allows: Whitelist): LookupFunction {
  return (host, options, done) => {
    lookup(host, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const allowed = found.filter(({ address }) => allows(host, address));
      const [first] = allowed;
      if (!first) done(refusal(`${host} (${found[0]?.address})`), []);
      else if (options.all) done(null, allowed);
      else done(null, first.address, first.family);
    });
  };
}

function refusal(host: string): Error {
  return new Error(`${host} is not a public address. The owner can allow it in tools.ssrfWhitelist`);
}

/** The limit counts the bytes after decompression. */
function bodyOf({ body, headers }: Response): Promise<Buffer> {
  const decompress = DECOMPRESSORS.get(headers.get("content-encoding")?.toLowerCase() ?? "");
  if (!body || !decompress) return readBody(body, MAX_BYTES);
  // An error reaches the reader through the last stream.
  const plain = pipeline(Readable.fromWeb(body), decompress(), () => {});
  return readBody(plain, MAX_BYTES);
}
