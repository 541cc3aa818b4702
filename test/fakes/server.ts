import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { changed } from "./until.ts";

export interface Incoming {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Upload {
  name: string;
  data: Buffer;
}

/** A request that the real service would turn down. */
export class Refusal extends Error {
  status: number;
  code: string | number | undefined;

  constructor(message: string, status = 400, code?: string | number) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function demand(ok: unknown, message: string, status?: number, code?: string | number): asserts ok {
  if (!ok) throw new Refusal(message, status, code);
}

/** Serves on a free loopback port. A throw, such as a failed assertion in a script, fails the whole test run. */
export async function serve(handle: (request: Incoming, response: ServerResponse) => Promise<void>) {
  const server = createServer({ noDelay: true, keepAliveTimeout: 0 }, (request, response) => {
    const chunks: Buffer[] = [];
    response.on("close", changed);
    request.on("data", (chunk: Buffer) => chunks.push(chunk));
    request.on("end", () => {
      const { method = "GET", headers } = request;
      const incoming = { method, headers, url: new URL(request.url ?? "/", url), body: Buffer.concat(chunks) };
      void handle(incoming, response).catch((error: unknown) => {
        response.destroy();
        throw error;
      });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () =>
    new Promise<void>((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { server, url, close };
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal("The request body is not valid JSON");
  }
}

/** The fields and files of a JSON or multipart body. Node's own parser refuses grammY's unquoted file names. */
export function parseForm({ headers, body }: Incoming) {
  const files = new Map<string, Upload>();
  const boundary = /boundary=(.+)/.exec(headers["content-type"] ?? "")?.[1];
  const fields = (boundary || !body.length ? {} : parseJson(body.toString())) as Record<string, unknown>;
  for (const part of boundary ? body.toString("latin1").split(`--${boundary}`).slice(1, -1) : []) {
    const gap = part.indexOf("\r\n\r\n");
    const head = Buffer.from(part.slice(0, gap), "latin1").toString();
    const data = Buffer.from(part.slice(gap + 4, -2), "latin1");
    const field = /\bname="(.*?)"/.exec(head)?.[1] ?? "";
    const name = /filename="?([^"\r]*)/.exec(head)?.[1];
    if (name === undefined) fields[field] = data.toString();
    else files.set(field, { name, data });
  }
  return { fields, files };
}

export const hasLoneSurrogate = (text: string): boolean => /\p{Surrogate}/u.test(text);
