// Opens a connection for a protocol other than HTTP, directly or through a proxy.
import { once } from "node:events";
import net from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { withDeadline } from "../deadline.ts";
import { hostInUrl } from "./hosts.ts";
import { proxyFor } from "./proxy.ts";
import { type HostAndPort, openTunnel, startTls } from "./tunnel.ts";

const CONNECT_SECONDS = 30;

export interface Connection extends HostAndPort {
  /** Whether TLS starts at once. */
  isSecure: boolean;
  /** The `proxy` setting of whatever connects. Without one, the variables apply as for HTTPS. */
  proxy?: string;
}

/** The socket is paused, so a server that speaks first is heard in full. It is destroyed when `signal` aborts. */
export function connectTo(
  { host, port, isSecure, proxy: setting }: Connection,
  signal: AbortSignal,
): Promise<net.Socket> {
  function owned<T extends net.Socket>(socket: T): T {
    const destroy = (): void => void socket.destroy();
    signal.addEventListener("abort", destroy);
    // An error before the caller listens shows as a closed socket.
    return socket.on("error", destroy).on("close", () => signal.removeEventListener("abort", destroy));
  }

  return withDeadline(CONNECT_SECONDS, signal, async (limited) => {
    const proxy = proxyFor(new URL(`https://${hostInUrl(host)}:${port}`), setting);
    let socket = owned(
      proxy ? await openTunnel(proxy, { host, port }, limited) : net.connect({ host, port, noDelay: true }),
    );
    try {
      if (!proxy) await once(socket, "connect", { signal: limited });
      else if (!isSecure) await keepEarlyBytes(socket);
      if (isSecure) await once((socket = owned(startTls(socket, host))), "secureConnect", { signal: limited });
      limited.throwIfAborted();
      return socket.pause();
    } catch (error) {
      socket.destroy();
      throw error;
    }
  });
}

/** A moment after its handshake, the SOCKS library lets the socket flow, with what has arrived since. */
async function keepEarlyBytes(socket: net.Socket): Promise<void> {
  const early: Buffer[] = [];
  const keep = (chunk: Buffer): number => early.push(chunk);
  socket.on("data", keep);
  await nextTurn();
  socket.pause().off("data", keep).unshift(Buffer.concat(early));
}
