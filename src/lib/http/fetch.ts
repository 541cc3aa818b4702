// A `fetch` that supports proxies, and a size limit for response bodies.
import type http from "node:http";
import { Readable } from "node:stream";
import { sendRequest } from "./request.ts";

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface Route {
  /** The `proxy` setting of whatever makes the requests. Without one, the proxy variables apply. */
  proxy?: string;
}

/** `sendRequest` in the shape of `fetch`, for SDKs. Node's own costs 70 ms and 30 MB to start, and takes no proxy. */
export function createFetch({ proxy }: Route = {}): Fetch {
  return async (target, init = {}) => {
    const headers = new Headers(init.headers);
    const body = await serialise(init.body, headers);
    const response = await sendRequest(target instanceof Request ? target.url : target, {
      method: init.method,
      headers: Object.fromEntries(headers),
      body,
      signal: init.signal ?? undefined,
      proxy,
    });
    return toResponse(response);
  };
}

async function serialise(body: RequestInit["body"], headers: Headers): Promise<string | Uint8Array | undefined> {
  if (body == null || typeof body === "string" || body instanceof Uint8Array) return body ?? undefined;
  const encoded = new Response(body);
  const type = encoded.headers.get("content-type");
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return new Uint8Array(await encoded.arrayBuffer());
}

function toResponse(message: http.IncomingMessage): Response {
  const status = message.statusCode ?? 502;
  const headers = Object.entries(message.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const empty = status === 204 || status === 205 || status === 304;
  if (empty) message.resume();
  return new Response(empty ? null : Readable.toWeb(message), {
    status,
    statusText: message.statusMessage,
    headers,
  });
}

/** The body, or an error as soon as it passes `maxBytes`. */
export async function readBody(body: AsyncIterable<Uint8Array> | null, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is larger than the limit of ${Math.round(maxBytes / 2 ** 20)} MB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
