// The one rule for where `web_fetch` and commands may connect: public addresses, and the private ones that are listed.
import { lookup, type LookupAddress } from "node:dns";
import { once } from "node:events";
import { isIP } from "node:net";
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
  /** This machine's addresses, each with the length of its network's prefix, such as `192.168.1.5/24`. */
  interfaces(): string[];
}

/** `own` is nanobot itself, which nothing allows. `private` is refused unless the owner agrees. */
export type Verdict = "allowed" | "private" | "own";

/** Judges a connection to `host`, which has been found to be at `address`. */
export function judgeAddress(rule: AddressRule, host: string, port: number, address: string): Verdict {
  if (!ipaddr.isValid(address)) return "private";
  const ip = ipaddr.process(address.replace(/%.*/, ""));
  const interfaces = rule.interfaces().map((cidr) => ipaddr.parseCIDR(cidr));
  const isThisMachine =
    ["loopback", "unspecified"].includes(ip.range()) || interfaces.some(([own]) => own.toString() === ip.toString());
  if (isThisMachine && rule.isOwnPort(port)) return "own";
  // With IPv6, the devices of a home have public addresses. They share at least the first 64 bits with this machine's.
  const isNeighbour =
    ip.kind() === "ipv6" &&
    interfaces.some(([own, bits]) => own.kind() === "ipv6" && ip.match(own, Math.min(bits, 64)));
  const isLocal = isThisMachine || isNeighbour || !isPublic(address) || (!isIP(host) && LOCAL_NAME.test(host));
  return !isLocal || rule.whitelist(host, port, address) ? "allowed" : "private";
}

export interface HostVerdict {
  isAllowed: boolean;
  /** Those of its addresses that may be used. */
  allowed: LookupAddress[];
  /** One of its addresses is nanobot itself. */
  isOwn: boolean;
}

/**
 * Judges a host by the addresses that were `found` for it. On a network that leaves lookups to the user's proxy there
 * are none, and then only the name counts.
 */
export function judgeHost(rule: AddressRule, host: string, port: number, found: LookupAddress[]): HostVerdict {
  if (found.length === 0) {
    return { isAllowed: !LOCAL_NAME.test(host) || isListedName(rule, host, port), allowed: [], isOwn: false };
  }
  const verdicts = found.map(({ address }) => judgeAddress(rule, host, port, address));
  const allowed = found.filter((_, index) => verdicts[index] === "allowed");
  return { isAllowed: allowed.length > 0, allowed, isOwn: verdicts.includes("own") };
}

/** Whether the user's proxy may be given this name unchecked. On nanobot's own port, the name could lead back here. */
export function isListedName(rule: AddressRule, host: string, port: number): boolean {
  return rule.whitelist(host, port) && !rule.isOwnPort(port);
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
