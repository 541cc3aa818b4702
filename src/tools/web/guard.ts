// Keeps a URL that the model chose from leading to this machine or to a private network.
import { lookup, type LookupAddress } from "node:dns";
import { once } from "node:events";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { withDeadline } from "../../lib/deadline.ts";
import { hostOf, proxyFor } from "../../lib/http/proxy.ts";
import type { HttpRequest } from "../../lib/http/request.ts";
import type { Whitelist } from "../../sandbox/network/whitelist.ts";

/** Names that only a private network gives out: one word alone, or a domain that is kept for local use. */
const LOCAL_NAME = /^[^.]*\.?$|\.(localhost|localdomain|local|internal|intranet|lan|home|corp|private|arpa)\.?$/;
/** On a network that leaves lookups to its proxy, ours may get no answer at all. */
const LOOKUP_SECONDS = 5;

/** Throws if the URL's host is not allowed. Otherwise returns the request options that keep it so while connecting. */
export async function guardConnection(
  url: URL,
  whitelist: Whitelist,
  proxySetting: string | undefined,
  signal: AbortSignal,
): Promise<Pick<HttpRequest, "lookup" | "address">> {
  const host = hostOf(url);
  const allows = (address: string): boolean => isPublic(address) || whitelist(host, address);
  if (isIP(host)) {
    if (!allows(host)) throw refusal(host);
    return {};
  }
  if (!proxyFor(url, proxySetting)) return { lookup: lookupOnly(allows) };
  if (whitelist(host)) return {};

  const found = await addressesOf(host, signal);
  const allowed = found.filter(({ address }) => allows(address));
  if (found[0] && allowed.length === 0) throw refusal(`${host} (${found[0].address})`);
  if (found.length === 0 && LOCAL_NAME.test(host)) throw refusal(host);
  // The proxy's own lookup may give another address. With TLS that is harmless: a private server has no certificate
  // for an outsider's name, so nothing is sent to it. Without TLS, the proxy must be given the address that was checked.
  if (url.protocol === "https:") return {};
  const address = (allowed.find(({ family }) => family === 4) ?? allowed[0])?.address;
  if (address) return { address };
  throw new Error(
    `only the proxy can look up ${host}, so it may be a private address. ` +
      "Try it with https://, or the owner can allow it in tools.ssrfWhitelist",
  );
}

/** None, if the lookup fails or is slow. */
function addressesOf(host: string, signal: AbortSignal): Promise<LookupAddress[]> {
  return withDeadline(LOOKUP_SECONDS, signal, (limited) => {
    const found = new Promise<LookupAddress[]>((resolve) =>
      lookup(host, { all: true }, (error, addresses) => resolve(error ? [] : addresses)),
    );
    return Promise.race([found, once(limited, "abort").then(() => [])]);
  });
}

/** The socket gets the very addresses that were checked, so a name cannot change its answer in between. */
function lookupOnly(allows: (address: string) => boolean): LookupFunction {
  return (host, options, done) => {
    lookup(host, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const allowed = found.filter(({ address }) => allows(address));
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

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");
/** Azure serves each machine its own settings here, outside every reserved range. */
const AZURE_HOST = "168.63.129.16";

/** Whether an IP address belongs to the internet at large, and not to this machine or a network that it is in. */
export function isPublic(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const ip = ipaddr.parse(address);
  if (ip instanceof ipaddr.IPv4) return ip.range() === "unicast" && ip.toString() !== AZURE_HOST;
  if (ip.isIPv4MappedAddress() || ip.match(NAT64)) return isPublic(ip.toByteArray().slice(12).join("."));
  return ip.match(GLOBAL_IPV6) && ip.range() === "unicast";
}
