// Connects through an HTTP, HTTPS or SOCKS proxy. This module loads only when a proxy is in use.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { unescape } from "node:querystring";
import tls from "node:tls";
import { withDeadline } from "../deadline.ts";
import { describeError, errorCode } from "../errors.ts";
import { hostInUrl, hostOf, portOf } from "./hosts.ts";
import { describeProxy, ProxyError } from "./proxy.ts";

/** Shorter than the callers' own deadlines, so that a silent proxy is named as the cause. */
const CONNECT_SECONDS = 15;
/** How long an unused tunnel is kept for the next request. Node keeps a direct connection as long. */
const IDLE_MS = 5000;

export interface HostAndPort {
  host: string;
  port: number;
}

/** The options that send a request for `url` through the proxy. `address` replaces the proxy's own lookup. */
export async function routeThrough(
  proxy: URL,
  url: URL,
  signal: AbortSignal = new AbortController().signal,
  address?: string,
): Promise<http.RequestOptions & { tunnelSignal?: AbortSignal }> {
  if (url.protocol === "https:") return { agent: agentFor(proxy), tunnelSignal: signal };
  if (isSocks(proxy) || address) {
    const socket = await openTunnel(proxy, { host: address ?? hostOf(url), port: portOf(url) }, signal);
    return { createConnection: () => socket, defaultPort: 80 };
  }
  // An HTTP proxy is given a plain request whole, because many allow a tunnel only to port 443.
  const socket = await withProxy(proxy, url.host, signal, () => Promise.resolve());
  const path = url.origin + url.pathname + url.search;
  return { createConnection: () => socket, defaultPort: 80, path, headers: loginHeader(proxy) };
}

/** An error, if the response to a plain request is the proxy's own report of a failure and not the server's answer. */
export function refusalIn(response: http.IncomingMessage, proxy: URL, url: URL): ProxyError | undefined {
  const { statusCode = 0, headers } = response;
  if (url.protocol === "https:" || isSocks(proxy) || statusCode < 400) return undefined;
  const isOwn =
    statusCode === 407 ||
    "x-squid-error" in headers ||
    /\berror=/.test(String(headers["proxy-status"])) ||
    String(headers.server).startsWith("tinyproxy");
  return isOwn ? failure(proxy, `did not connect to ${url.host}: ${describeStatus(statusCode)}`) : undefined;
}

/** A connection to the destination, whose name the proxy looks up: this machine may be unable to. */
export function openTunnel(proxy: URL, { host, port }: HostAndPort, signal: AbortSignal): Promise<net.Socket> {
  const authority = `${hostInUrl(host)}:${port}`;
  return withProxy(proxy, authority, signal, (socket) =>
    isSocks(proxy) ? askSocksProxy(proxy, socket, { host, port }) : askHttpProxy(proxy, socket, authority),
  );
}

/** Starts TLS with `host` on an open connection, and checks the certificate against that name. */
export function startTls(socket: net.Socket, host: string, secureContext?: tls.SecureContext): tls.TLSSocket {
  return tls.connect({ socket, host, secureContext, servername: net.isIP(host) ? undefined : host });
}

/** Connects to the proxy and runs `handshake` on the socket, within a deadline. A failure names the proxy. */
async function withProxy(
  proxy: URL,
  authority: string,
  signal: AbortSignal,
  handshake: (socket: net.Socket) => Promise<void>,
): Promise<net.Socket> {
  signal.throwIfAborted();
  let socket = net.connect({ host: hostOf(proxy), port: portOf(proxy), noDelay: true, keepAlive: true });
  let reached = false;
  try {
    await withDeadline(CONNECT_SECONDS, signal, async (limited) => {
      await once(socket, "connect", { signal: limited });
      if (proxy.protocol === "https:") {
        socket = startTls(socket, hostOf(proxy));
        await once(socket, "secureConnect", { signal: limited });
      }
      reached = true;
      const closed = once(socket, "close", { signal: limited }).then(() => Promise.reject(new Error("it hung up")));
      await Promise.race([handshake(socket), closed]);
    });
    return socket;
  } catch (error) {
    socket.destroy();
    signal.throwIfAborted();
    const isOtherProtocol = /^(HPE_|ERR_SSL_WRONG_VERSION)/.test(errorCode(error) ?? "");
    const cause = isOtherProtocol ? `it does not speak ${proxy.protocol}//. Check its scheme` : describeError(error);
    throw failure(proxy, `${reached ? `did not connect to ${authority}` : "cannot be reached"}: ${cause}`);
  }
}

async function askHttpProxy(proxy: URL, socket: net.Socket, authority: string): Promise<void> {
  const headers = { host: authority, connection: "keep-alive", ...loginHeader(proxy) };
  const request = http.request({ method: "CONNECT", path: authority, headers, createConnection: () => socket });
  const [{ statusCode = 0 }, , head] = (await once(request.end(), "connect")) as [
    http.IncomingMessage,
    unknown,
    Buffer,
  ];
  if (statusCode >= 300) throw new Error(describeStatus(statusCode));
  // A server that speaks first may have done so already.
  if (head.length > 0) socket.unshift(head);
}

async function askSocksProxy(proxy: URL, socket: net.Socket, destination: HostAndPort): Promise<void> {
  const { SocksClient } = await import("socks");
  const type = proxy.protocol.startsWith("socks4") ? 4 : 5;
  const login = { userId: unescape(proxy.username), password: unescape(proxy.password) };
  await SocksClient.createConnection({
    command: "connect",
    destination,
    proxy: { type, host: hostOf(proxy), port: portOf(proxy), ...login },
    existing_socket: socket,
    timeout: CONNECT_SECONDS * 1000,
  }).catch((error: unknown) => {
    const isLogin = /authentication/i.test(describeError(error));
    throw isLogin ? new Error("it refused the login. Check the user name and password in its address") : error;
  });
}

const agents = new Map<string, https.Agent>();

/** One pool of HTTPS connections for each proxy. */
function agentFor(proxy: URL): https.Agent {
  const known = agents.get(proxy.href);
  if (known) return known;
  // Node hands an agent all of a request's options except `signal`, so the signal comes under another name.
  type Options = { host: string; port: number | string; tunnelSignal: AbortSignal };
  const agent = Object.assign(new https.Agent({ keepAlive: true, timeout: IDLE_MS }), {
    createConnection({ host, port, tunnelSignal }: Options, done: (error: unknown, socket?: net.Socket) => void): void {
      openTunnel(proxy, { host, port: Number(port) }, tunnelSignal).then(
        (socket) => done(null, startTls(socket, host)),
        done,
      );
    },
  });
  agents.set(proxy.href, agent);
  return agent;
}

function isSocks(proxy: URL): boolean {
  return proxy.protocol.startsWith("socks");
}

function loginHeader({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { "proxy-authorization": `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString("base64")}` };
}

function describeStatus(status: number): string {
  // Tinyproxy answers a wrong login with 401.
  const fix = status === 407 || status === 401 ? ". Check the user name and password in its address" : "";
  return `it answered ${status} ${http.STATUS_CODES[status] ?? "(unknown)"}${fix}`;
}

function failure(proxy: URL, what: string): ProxyError {
  return new ProxyError(`the proxy ${describeProxy(proxy)} ${what}`);
}
