// The HTTP proxy through which commands reach the network. It passes tunnels on unread, unless a key may have to be
// put in: then it answers the TLS handshake itself, and treats each request like a plain one.
import { once } from "node:events";
import http from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import { describeError } from "../../lib/errors.ts";
import { hostOf, portOf } from "../../lib/http/hosts.ts";
import { splice } from "../../lib/http/splice.ts";
import { findDestination, AccessRefused, type ConnectToOwn, type Destination } from "./destination.ts";
import type { Egress } from "./egress.ts";
import { forwardRequest, forwardUpgrade, type Target } from "./forward.ts";
import { mayGetKey } from "./swap.ts";

export interface Proxy {
  serve(socket: Socket, egress: Egress): void;
}

/** One connection from a command. */
interface Client {
  egress: Egress;
  /** Aborts when the connection closes. */
  signal: AbortSignal;
  /** Set for the inside of a tunnel, whose requests all go to one place. */
  target?: Target;
}

const SPARE_MS = 1000;
const TLS_HANDSHAKE = 0x16;
const HTTP_REQUEST = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|PROPFIND|REPORT|MKCOL) /;
/** Mail, directories and message queues, which speak TLS and no HTTP. */
const OTHER_TLS_PORTS = [465, 636, 853, 993, 995, 5671, 6697, 8883];
/** These trust only a store of their own, so they would refuse our certificate. They are given no keys. */
const OWN_TRUST_STORE = /Chrome\/|Firefox\/|^Java/;

/** An offer to switch to HTTP/2 is ignored. Node would take it for the end of HTTP, and leave the body unread. */
class ProxyRequest extends http.IncomingMessage {
  declare private asksToUpgrade: boolean;

  get upgrade(): boolean {
    return this.asksToUpgrade && this.headers.upgrade !== "h2c";
  }

  set upgrade(asks: boolean) {
    this.asksToUpgrade = asks;
  }
}

export function createProxy(connectToOwn: ConnectToOwn): Proxy {
  const clients = new WeakMap<Duplex, Client>();
  // An upload may take hours, and so may a question to the owner keep a request waiting.
  const server = http.createServer({
    IncomingMessage: ProxyRequest,
    requestTimeout: 0,
    keepAliveTimeout: 0,
    maxHeaderSize: 2 ** 17,
  });

  function serve(socket: Duplex, egress: Egress, target?: Target): void {
    const closed = new AbortController();
    socket.once("close", () => closed.abort());
    clients.set(socket, { egress, signal: closed.signal, target });
    server.emit("connection", socket);
    socket.resume();
  }

  async function destinationOf(url: URL, { egress, signal }: Client): Promise<Destination> {
    try {
      const destination = await findDestination(url, egress, connectToOwn, signal);
      if (destination.place !== "sandbox") egress.record({ host: url.host });
      return destination;
    } catch (error) {
      if (error instanceof AccessRefused) egress.record({ host: url.host, refused: true });
      throw error;
    }
  }

  /** Runs `handle` for a request. A failure is told to the command, and to the model in the command's result. */
  function handling(
    request: http.IncomingMessage,
    handle: (url: URL, client: Client) => Promise<void>,
    refuse: (message: string) => void,
  ): void {
    const client = clients.get(request.socket);
    const url = client && urlOf(request, client.target);
    if (!url) return refuse("This is the proxy of nanobot's sandbox. It takes requests for http:// and https:// URLs.");
    handle(url, client).catch((error: unknown) => {
      if (error instanceof AccessRefused) {
        client.egress.remark(error.message);
        return refuse(error.message);
      }
      if (!client.signal.aborted) {
        client.egress.remark(`${url.host} could not be reached: ${describeError(error)}.`, { ifFailed: true });
      }
      // An error page would pass for the server's answer, and `curl` would count it as a success.
      request.socket.destroy();
    });
  }

  const targetOf = async (url: URL, client: Client): Promise<Target> =>
    client.target ?? { origin: url, destination: await destinationOf(url, client) };

  server.on("request", (request, response) =>
    handling(
      request,
      async (url, client) => forwardRequest(request, response, url, await targetOf(url, client), client.egress),
      (message) => response.writeHead(403, { "content-type": "text/plain", connection: "close" }).end(`${message}\n`),
    ),
  );

  const onRawSocket =
    (handle: (request: http.IncomingMessage, socket: Duplex, url: URL, client: Client) => Promise<void>) =>
    (request: http.IncomingMessage, socket: Duplex, head: Buffer): void => {
      socket.on("error", () => socket.destroy());
      if (head.length > 0) socket.unshift(head);
      handling(
        request,
        (url, client) => handle(request, socket, url, client),
        (message) => socket.end(`HTTP/1.1 403 Refused by nanobot's sandbox\r\nconnection: close\r\n\r\n${message}\n`),
      );
    };

  server.on(
    "upgrade",
    onRawSocket(async (request, socket, url, client) =>
      forwardUpgrade(request, socket, url, await targetOf(url, client), client.egress),
    ),
  );

  server.on(
    "connect",
    onRawSocket(async (request, socket, url, client) => {
      const { egress } = client;
      const destination = await destinationOf(url, client);
      const outer = await destination.connect();
      outer.on("error", () => outer.destroy());
      socket.write("HTTP/1.1 200 Connected\r\n\r\n");
      const isRead =
        destination.place !== "sandbox" &&
        mayGetKey(egress.standIns, url) &&
        !OWN_TRUST_STORE.test(request.headers["user-agent"] ?? "");
      const protocol = isRead ? await protocolOf(socket, outer, portOf(url)) : undefined;
      if (!protocol) return splice(socket, outer);

      const origin = new URL(`${protocol}://${url.hostname}:${portOf(url)}`);
      // The first request uses the connection that is open, unless it waits for the owner: a server would hang up by then.
      const spare = [outer];
      setTimeout(() => spare.pop()?.destroy(), SPARE_MS).unref();
      const connect = async (): Promise<Socket> =>
        spare.splice(0).find(({ destroyed }) => !destroyed) ?? destination.connect();
      const target: Target = { origin, destination: { place: destination.place, connect }, isTunnel: true };
      socket.once("close", () => [outer, target.agent].forEach((each) => each?.destroy()));
      if (protocol === "http") return serve(socket, egress, target);
      const secureContext = await egress.trust.serverContext(hostOf(url));
      const secure = new TLSSocket(socket, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] });
      const distrust = `The program did not accept the certificate with which the proxy puts keys into requests to ${url.host}. Have it trust $SSL_CERT_FILE.`;
      secure.once("close", () => secure.bytesRead === 0 && egress.remark(distrust, { ifFailed: true }));
      serve(secure, egress, target);
    }),
  );

  return { serve };
}

/** The whole URL of a request. For CONNECT, that of the host, as if it spoke HTTPS. */
function urlOf({ method, url = "" }: http.IncomingMessage, target: Target | undefined): URL | undefined {
  if (target && (method === "CONNECT" || !url.startsWith("/"))) return undefined;
  const address = target ? target.origin.origin + url : method === "CONNECT" ? `https://${url}` : url;
  return /^https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

/** Looks at the first bytes in a tunnel, and leaves them there. Undefined for what is not HTTP/1, with or without TLS. */
async function protocolOf(inner: Duplex, outer: Duplex, port: number): Promise<"http" | "https" | undefined> {
  // In some protocols, such as SMTP, the server speaks first.
  const done = new AbortController();
  const events = [inner, outer].flatMap((side) => ["readable", "close"].map((name) => once(side, name, done)));
  await Promise.race(events).finally(() => done.abort());
  await Promise.allSettled(events);
  const first = inner.read() as Buffer | null;
  if (!first) return undefined;
  inner.unshift(first);
  if (first[0] !== TLS_HANDSHAKE) return HTTP_REQUEST.test(first.toString("latin1", 0, 10)) ? "http" : undefined;
  // gRPC offers HTTP/2 alone.
  const isOnlyHttp2 = first.includes("\u0002h2") && !first.includes("http/1.1");
  return isOnlyHttp2 || OTHER_TLS_PORTS.includes(port) ? undefined : "https";
}
