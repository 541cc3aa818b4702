// The one rule for where `web_fetch` and commands may connect: public addresses, and the private ones that are listed.
import { lookup, type LookupAddress } from "node:dns";
import { once } from "node:events";
import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";
import { withDeadline } from "../../lib/deadline.ts";
import type { Whitelist } from "./whitelist.ts";

/** Names that only a private network gives out: one word alone, or a domain that is kept for local use. */
export const LOCAL_NAME = /^[^.]*\.?$|\.(localhost|localdomain|local|internal|intranet|lan|home|corp|private|arpa)\.?$/;
/** On a network that leaves lookups to its proxy, ours may get no answer at all. */
const LOOKUP_SECONDS = 5;

export interface AddressRule {
  whitelist: Whitelist;
  /** Whether nanobot itself listens on a port of this machine. */
  isOwnPort(port: number): boolean;
}

/** `own` is nanobot itself, which nothing allows. `private` is refused unless the owner agrees. */
export type Verdict = "allowed" | "private" | "own";

/** Judges a connection to `host`, which has been found to be at `address`. */
export function judge(rule: AddressRule, host: string, port: number, address: string): Verdict {
  if (rule.isOwnPort(port) && isThisMachine(address)) return "own";
  return isPublic(address) || rule.whitelist(host, port, address) ? "allowed" : "private";
}

export function isThisMachine(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const ip = ipaddr.process(address.replace(/%.*/, ""));
  const isSame = (other: string): boolean => ipaddr.process(other).toString() === ip.toString();
  const interfaces = Object.values(networkInterfaces()).flat();
  return ["loopback", "unspecified"].includes(ip.range()) || interfaces.some((each) => each && isSame(each.address));
}

/** None, if the lookup fails or is slow. */
export function addressesOf(host: string, signal: AbortSignal): Promise<LookupAddress[]> {
  return withDeadline(LOOKUP_SECONDS, signal, (limited) => {
    const found = new Promise<LookupAddress[]>((resolve) =>
      lookup(host, { all: true }, (error, addresses) => resolve(error ? [] : addresses)),
    );
    return Promise.race([found, once(limited, "abort").then(() => [])]);
  });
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
