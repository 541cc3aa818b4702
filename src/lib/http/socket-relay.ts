// Takes a WebSocket through a proxy for a library that lets us choose the socket's URL and nothing else.
// The library is given a loopback URL, and the relay there passes the connection on to the real one.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { hostOf, portOf } from "./hosts.ts";
import { proxyFor } from "./proxy.ts";

/** Turns a ws:// or wss:// URL with no query into the URL to dial. A URL that it gave comes back unchanged. */
export type SocketRoute = (url: string) => string;

/**
 * Opens a relay that lasts until `signal` aborts, if `firstUrl` needs a proxy. `onError` hears why a connection
 * failed, which the library cannot learn from the relay.
 */
export async function routeSockets(
  firstUrl: string,
  setting: string | undefined,
  signal: AbortSignal,
  onError: (error: unknown) => void,
): Promise<SocketRoute> {
  const proxy = proxyFor(new URL(firstUrl), setting);
  if (!proxy) return (url) => url;
  const { openTunnel, startTls } = await import("./tunnel.ts");
  // Other users of this machine can reach the port too, so only a random path leads anywhere.
  const secret = randomUUID();
  const targets: string[] = [];

  const passOn = async ({ url = "", headers }: IncomingMessage, client: Duplex): Promise<void> => {
    const [, given, index, query = ""] = /^\/([^/]+)\/(\d+)(\?.*)?$/.exec(url) ?? [];
    const address = given === secret && targets[Number(index)];
    if (!address) return void client.destroy();
    const target = new URL(address);
    let server = await openTunnel(proxy, { host: hostOf(target), port: portOf(target) }, signal);
    client.on("close", () => server.destroy());
    if (target.protocol === "wss:") {
      server = startTls(server, hostOf(target));
      await once(server, "secureConnect", { signal });
    }
    const lines = Object.entries({ ...headers, host: target.host }).map(([name, value]) => `${name}: ${String(value)}`);
    server.write([`GET ${target.pathname}${query} HTTP/1.1`, ...lines, "", ""].join("\r\n"));
    // A later failure closes both sides, and the library sees that as a lost connection.
    pipeline(client, server, client, () => {});
  };

  const relay = createServer((_request, response) => response.destroy());
  relay.on("upgrade", (request, client) => {
    client.on("error", () => client.destroy());
    passOn(request, client).catch((error: unknown) => {
      onError(error);
      client.destroy();
    });
  });
  await once(relay.listen({ port: 0, host: "127.0.0.1", signal }), "listening", { signal });
  const root = `ws://127.0.0.1:${(relay.address() as AddressInfo).port}/${secret}/`;
  return (url) => {
    if (url.startsWith(root)) return url;
    if (!targets.includes(url)) targets.push(url);
    return root + targets.indexOf(url);
  };
}
