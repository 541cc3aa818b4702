// Downloads a URL, following redirects and checking each address on the way.
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream";
import { DECOMPRESSORS } from "../../lib/http/decompress.ts";
import { readBody } from "../../lib/http/fetch.ts";
import { ProxyError } from "../../lib/http/proxy.ts";
import { sendRequest } from "../../lib/http/request.ts";
import type { AddressRule } from "../../sandbox/network/address-rule.ts";
import { guardConnection } from "./guard.ts";

export interface Download {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  contentType: string;
  /** The Retry-After header. */
  retryAfter?: string;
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

export interface WebAccess {
  /** Which addresses may be reached. `"any"` is only for an address that the owner typed or set. */
  rule: AddressRule | "any";
  /** The `proxy` setting. */
  proxy?: string;
}

/** Gets a URL and follows its redirects. Every connection goes to an address that is allowed. */
export async function download(start: URL, { rule, proxy }: WebAccess, signal: AbortSignal): Promise<Download> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!/^https?:$/.test(url.protocol)) throw new Error("only http:// and https:// addresses can be fetched");
    const guard = rule === "any" ? undefined : await guardConnection(url, rule, proxy, signal);
    const response = await sendRequest(url, { headers: HEADERS, signal, proxy, ...guard }).catch((error: unknown) => {
      // Many proxies allow no tunnel to port 80, which a checked address needs.
      if (guard?.address && error instanceof ProxyError) error.message += ". Try the address with https://";
      throw error;
    });
    const { statusCode: status = 502, headers } = response;
    if (!headers.location || !REDIRECTS.includes(status)) {
      const { "content-type": contentType = "", "retry-after": retryAfter } = headers;
      return { url, status, contentType, retryAfter, bytes: await bodyOf(response) };
    }
    response.destroy();
    // Headers arrive as Latin-1, and servers write UTF-8 in this one.
    url = new URL(Buffer.from(headers.location, "latin1").toString(), url);
  }
  throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
}

/** The limit counts the bytes after decompression. */
function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const decompress = DECOMPRESSORS.get(response.headers["content-encoding"]?.toLowerCase() ?? "");
  // An error reaches the reader through the last stream.
  return readBody(decompress ? pipeline(response, decompress(), () => {}) : response, MAX_BYTES);
}
