// Reads and writes hosts, ports and IP addresses.
import { BlockList, isIP } from "node:net";

/** A URL's host name or address, without the brackets of IPv6. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

/** The reverse of `hostOf`: an IPv6 address gets its brackets. */
export function hostInUrl(host: string): string {
  return host.includes(":") ? `[${host}]` : host;
}

export function portOf({ port, protocol }: URL): number {
  return Number(port || (protocol.startsWith("socks") ? 1080 : /^(https|wss):$/.test(protocol) ? 443 : 80));
}

/** Splits `host:8080` or `[::1]:8080`. An IPv6 address without brackets has no port. */
export function splitPort(text: string): [host: string, port: number | undefined] {
  const [, host = text, port] = /^(\[.*\](?:\/\d+)?|[^:]*):(\d+)$/.exec(text) ?? [];
  return [host, port === undefined ? undefined : Number(port)];
}

/** Without a `prefix`, the range is that one address. */
export function isInRange(host: string, address: string, prefix?: string): boolean {
  const bits = isIP(address) === 4 ? 32 : 128;
  if (!isIP(host) || !/^\d+$/.test(prefix ?? "0") || Number(prefix) > bits) return false;
  const range = new BlockList();
  range.addSubnet(address, Number(prefix ?? bits), familyOf(address));
  return range.check(host, familyOf(host));
}

/** 0.0.0.0 and :: count too: servers print them as their address, and connecting to them reaches this machine. */
export function isLoopback(host: string): boolean {
  return /(^|\.)localhost\.?$|^(0\.0\.0\.0|::1?)$/.test(host) || isInRange(host, "127.0.0.0", "8");
}

export function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 4 ? "ipv4" : "ipv6";
}

const LOOPBACK_FOR: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** Where a program on this machine reaches a server that listens on this host and port. */
export function httpOrigin(listeningOn: string, port: number): string {
  return `http://${hostInUrl(LOOPBACK_FOR[listeningOn] ?? listeningOn)}:${port}`;
}
