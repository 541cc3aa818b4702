// Decides whether and by which way a command's connection may go, and makes it.
import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, isIP, type LookupFunction, type Socket } from "node:net";
import { hostOf, isLoopback, portOf } from "../../lib/http/hosts.ts";
import { proxyFor } from "../../lib/http/proxy.ts";
import { openTunnel } from "../../lib/http/tunnel.ts";
import { isListening } from "../processes/table.ts";
import { addressesOf, isPublic, judgeHost, LOCAL_NAME } from "./address-rule.ts";
import type { Egress } from "./egress.ts";

/** The rule or the owner has said no. The message tells the model what it can do next. */
export class AccessRefused extends Error {}

export type ConnectToOwn = (port: number) => Promise<Socket | undefined>;

export interface Destination {
  /** `sandbox` is one of the sandbox's own servers. */
  place: "sandbox" | "private" | "public";
  /** The user's own proxy, if the way leads through it. */
  upstream?: URL;
  connect(): Promise<Socket>;
}

const CONNECT_TIMEOUT_MS = 30_000;
const LOOPBACK: LookupAddress[] = [
  { address: "127.0.0.1", family: 4 },
  { address: "::1", family: 6 },
];

/** Throws `AccessRefused`, or another error if there is no such host. */
export async function findDestination(
  url: URL,
  egress: Egress,
  connectToOwn: ConnectToOwn,
  signal: AbortSignal,
): Promise<Destination> {
  const [host, port] = [hostOf(url), portOf(url)];
  const authority = `${url.hostname}:${port}`;
  const own = isLoopback(host) ? await connectToOwn(port) : undefined;
  if (own) return { place: "sandbox", connect: async () => own };

  const upstream = proxyFor(url, undefined, egress.env);
  const found = await resolve(host, signal);
  if (found.length === 0 && !upstream) throw new Error("there is no host of that name");
  const { isAllowed, allowed: allowedByRule, isOwn } = judgeHost(egress.rule, host, port, found);
  if (isOwn) throw new AccessRefused(`${authority} is nanobot's own port, which commands never reach.`);
  if (!isAllowed) {
    // A command that waits for its own server to start must not cause a question to the owner.
    if (isLoopback(host) && !isListening(port)) throw new Error("nothing listens there");
    const refusal = egress.isOpen ? undefined : (await egress.ask({ kind: "host", host: authority })).refusal;
    if (refusal) throw new AccessRefused(`${authority} is not a public address. ${refusal}`);
  }
  const allowed = isAllowed ? allowedByRule : found;
  const isPrivate = found.length > 0 ? !allowed.some(({ address }) => isPublic(address)) : LOCAL_NAME.test(host);
  return {
    place: isPrivate ? "private" : "public",
    upstream,
    connect: () =>
      upstream ? openTunnel(upstream, { host, port }, signal) : connectDirectly(allowed, host, port, signal),
  };
}

async function resolve(host: string, signal: AbortSignal): Promise<LookupAddress[]> {
  if (isIP(host)) return [{ address: host, family: isIP(host) }];
  return isLoopback(host) ? LOOPBACK : addressesOf(host, signal);
}

/** The socket gets the very addresses that were judged, so a name cannot change its answer in between. */
async function connectDirectly(
  addresses: LookupAddress[],
  host: string,
  port: number,
  signal: AbortSignal,
): Promise<Socket> {
  const lookup: LookupFunction = (_host, _options, done) => setImmediate(done, null, addresses);
  const socket = connect({ host, port, lookup, autoSelectFamily: true, allowHalfOpen: true, noDelay: true });
  const timer = setTimeout(() => socket.destroy(new Error("it did not answer")), CONNECT_TIMEOUT_MS);
  try {
    await once(socket, "connect", { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
