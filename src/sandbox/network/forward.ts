// Passes one HTTP request of a command on, with real keys in place of stand-ins, and its response back, without them.
import { once } from "node:events";
import http from "node:http";
import type { Socket } from "node:net";
import { Transform, type Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { DECOMPRESSORS } from "../../lib/http/decompress.ts";
import { hostOf } from "../../lib/http/hosts.ts";
import { splice } from "../../lib/http/splice.ts";
import { routeThrough, startTls } from "../../lib/http/tunnel.ts";
import { AccessRefused, type Destination } from "./destination.ts";
import type { Egress } from "./egress.ts";
import { Masker } from "./masker.ts";
import { mayGetKey, mayHoldFields, swapKeys, type Outgoing } from "./swap.ts";

/** Where a request goes. */
export interface Target {
  origin: URL;
  destination: Destination;
  /** The requests of one tunnel share a connection, which `agent` keeps. */
  isTunnel?: boolean;
  agent?: http.Agent;
}

/** These concern one connection, and not the message. */
const HOP_BY_HOP =
  /^(connection|proxy-.*|keep-alive|http2-settings|te|trailer|transfer-encoding|upgrade|expect|host)$/i;
/** A longer body is passed on as it arrives, and gets no key. */
const MAX_SEARCHED_BODY = 16 * 2 ** 20;

const HANDSHAKE_MS = 30_000;

type Header = [name: string, value: string];

export async function forwardRequest(
  request: http.IncomingMessage,
  response: http.ServerResponse,
  url: URL,
  target: Target,
  egress: Egress,
): Promise<void> {
  const { outgoing, masker, bodyStart } = await prepare(request, url, target, egress);
  const isChunked = !outgoing.body && "transfer-encoding" in request.headers;
  // Told nothing, Node would send an empty POST in chunks, which simple servers refuse.
  const isEmptyPost =
    !("content-length" in request.headers) && !outgoing.body && ["POST", "PUT", "PATCH"].includes(request.method ?? "");
  const framing: Header[] = isChunked
    ? [["Transfer-Encoding", "chunked"]]
    : isEmptyPost
      ? [["Content-Length", "0"]]
      : [];
  const sent = await send(request.method, { ...outgoing, headers: [...outgoing.headers, ...framing] }, target, egress);
  response.once("close", () => response.writableFinished || sent.destroy());
  if (outgoing.body) sent.end(outgoing.body);
  else {
    for (const chunk of bodyStart) sent.write(chunk);
    request.pipe(sent);
  }

  const [answer] = (await once(sent, "response")) as [http.IncomingMessage];
  const { statusCode = 502, statusMessage = "" } = answer;
  const hasBody =
    request.method !== "HEAD" && ![204, 304].includes(statusCode) && answer.headers["content-length"] !== "0";
  let headers = headersOf(answer);
  const stages: Transform[] = [];
  if (masker && hasBody) {
    stages.push(...decodersFor(answer, url), masker.stream());
    headers = without(headers, /^content-(length|encoding)$/i);
  }
  const mask = (text: string): string => masker?.mask(text) ?? text;
  response.sendDate = false;
  response.writeHead(statusCode, mask(statusMessage), headers.flat().map(mask));
  // A stream of events may stay silent for long.
  if (!("content-length" in answer.headers)) response.flushHeaders();
  await pipeline([answer, ...stages, response]);
}

/** The same for a WebSocket. */
export async function forwardUpgrade(
  request: http.IncomingMessage,
  client: Duplex,
  url: URL,
  target: Target,
  egress: Egress,
): Promise<void> {
  const { outgoing, masker } = await prepare(request, url, target, egress);
  // Compressed frames could not be masked.
  const kept = masker ? without(outgoing.headers, /^sec-websocket-extensions$/i) : outgoing.headers;
  const headers: Header[] = [...kept, ["Connection", "Upgrade"], ["Upgrade", request.headers.upgrade ?? ""]];
  const sent = (await send(request.method, { path: outgoing.path, headers }, target, egress)).end();
  client.once("close", () => sent.destroy());
  const events = await Promise.race([once(sent, "upgrade"), once(sent, "response")]);
  const [answer, server, head] = events as [http.IncomingMessage, Socket?, Buffer?];
  // After a refusal the connection ends, or the client's next request would go to this server unread.
  const own = server ? ["Connection: Upgrade", `Upgrade: ${answer.headers.upgrade}`] : ["Connection: close"];
  const lines = [
    `HTTP/1.1 ${answer.statusCode} ${answer.statusMessage}`,
    ...headersOf(answer).map((each) => each.join(": ")),
  ];
  const start = Buffer.from([...lines, ...own, "", ""].join("\r\n"), "latin1");
  client.write(masker?.blank(start) ?? start);
  if (head?.length) server?.unshift(head);
  if (server && !masker) return splice(client, server);
  const blanking = new Transform({
    transform: (chunk: Buffer, _encoding, done) => done(null, masker?.blank(chunk) ?? chunk),
  });
  if (server) client.pipe(server);
  await pipeline(server ?? answer, blanking, client).catch(() => {});
  server?.destroy();
}

interface Prepared {
  outgoing: Outgoing;
  /** Present if the host may hold a key, whether or not this request brings one. */
  masker?: Masker;
  /** What has been read of a body that `outgoing` does not hold. */
  bodyStart: Buffer[];
}

async function prepare(request: http.IncomingMessage, url: URL, target: Target, egress: Egress): Promise<Prepared> {
  const { place } = target.destination;
  const path = (request.url ?? "").replace(/^https?:\/\/[^/?]*\/?/i, "/");
  const headers = headersOf(request);
  if (place === "sandbox" || !mayGetKey(egress.standIns, url)) {
    return { outgoing: { path, headers: [["Host", request.headers.host ?? url.host], ...headers] }, bodyStart: [] };
  }
  const { chunks, isWhole } = mayHoldFields(request.headers)
    ? await readUpTo(request, MAX_SEARCHED_BODY)
    : { chunks: [], isWhole: false };
  const given: Outgoing = {
    path,
    // Many sites share one server. With another Host, the key would go to whichever of them the command chose.
    headers: [["Host", url.host], ...headers],
    body: isWhole ? Buffer.concat(chunks) : undefined,
  };
  const { outgoing, masker } = await swapKeys(given, url, place, egress);
  if (masker) outgoing.headers = [...without(outgoing.headers, /^accept-encoding$/i), ["Accept-Encoding", "identity"]];
  if (!outgoing.body) return { outgoing, masker, bodyStart: chunks };
  const length: Header = ["Content-Length", String(outgoing.body.length)];
  const measured = [...without(outgoing.headers, /^content-length$/i), length];
  return { outgoing: { ...outgoing, headers: measured }, masker, bodyStart: [] };
}

async function readUpTo(body: http.IncomingMessage, limit: number): Promise<{ chunks: Buffer[]; isWhole: boolean }> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((length += chunk.length) > limit) return { chunks, isWhole: false };
  }
  return { chunks, isWhole: true };
}

async function send(
  method: string | undefined,
  { path, headers }: Outgoing,
  target: Target,
  egress: Egress,
): Promise<http.ClientRequest> {
  const { origin, destination } = target;
  let route: http.RequestOptions;
  if (target.isTunnel) {
    const createConnection = (_options: unknown, done: (error: unknown, socket?: Socket) => void): void =>
      void connect(target, egress).then((socket) => done(null, socket), done);
    route = { agent: (target.agent ??= Object.assign(new http.Agent({ keepAlive: true }), { createConnection })) };
  } else if (destination.upstream && origin.protocol === "http:") {
    route = await routeThrough(destination.upstream, new URL(origin.origin + path));
  } else {
    const socket = await connect(target, egress);
    route = { createConnection: () => socket };
  }
  const all = [...headers, ...Object.entries(route.headers ?? {})].flat().map(String);
  // An error is also the reason why no response comes, and is handled there.
  return http.request({ method, path, maxHeaderSize: 2 ** 17, ...route, headers: all }).on("error", () => {});
}

async function connect({ origin, destination }: Target, { trust }: Egress): Promise<Socket> {
  const socket = await destination.connect();
  socket.allowHalfOpen = false;
  if (origin.protocol === "http:") return socket;
  const secure = startTls(socket, hostOf(origin), trust.clientContext());
  const timer = setTimeout(() => secure.destroy(new Error("it did not finish the TLS handshake")), HANDSHAKE_MS);
  await once(secure, "secureConnect").finally(() => clearTimeout(timer));
  return secure;
}

function decodersFor({ headers }: http.IncomingMessage, url: URL): Transform[] {
  const encodings = (headers["content-encoding"] ?? "").toLowerCase().match(/[^\s,]+/g) ?? [];
  return encodings
    .filter((name) => name !== "identity")
    .toReversed()
    .map((name) => {
      const decompressor = DECOMPRESSORS.get(name);
      if (!decompressor) {
        throw new AccessRefused(`${url.host} answered in the encoding ${name}, in which no key can be masked.`);
      }
      return decompressor();
    });
}

function headersOf({ rawHeaders }: http.IncomingMessage): Header[] {
  const pairs = rawHeaders.flatMap((name, index): Header[] => (index % 2 ? [] : [[name, rawHeaders[index + 1] ?? ""]]));
  return without(pairs, HOP_BY_HOP);
}

function without(headers: Header[], names: RegExp): Header[] {
  return headers.filter(([name]) => !names.test(name));
}
