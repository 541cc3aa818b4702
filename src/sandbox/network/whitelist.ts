// Parses `tools.ssrfWhitelist`: the private hosts that `web_fetch` and commands may reach.
import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";
import { UsageError } from "../../lib/errors.ts";
import { familyOf, splitPort } from "../../lib/http/hosts.ts";

/** Whether the owner allows a port of a host, by the host's name or at this address, although it is not public. */
export type Whitelist = (host: string, port: number, address?: string) => boolean;

export function parseWhitelist(entries: string[]): Whitelist {
  const rules = entries.map(parseEntry);
  return (host, port, address) => rules.some((allows) => allows(hostName(host), port, address));
}

function parseEntry(entry: string): Whitelist {
  const [place, onlyPort] = splitPort(entry.trim());
  const [, listed = "", prefix] = /^\[?([^/\]]*)\]?(?:\/(\d+))?$/.exec(place) ?? [];
  const atPort = (port: number): boolean => onlyPort === undefined || onlyPort === port;
  const bits = isIP(listed) === 4 ? 32 : 128;
  const name = hostName(listed);
  const hasValidPort = onlyPort === undefined || (onlyPort > 0 && onlyPort < 65_536);
  if (hasValidPort && isIP(listed) && Number(prefix ?? 0) <= bits) {
    const range = new BlockList();
    range.addSubnet(listed, Number(prefix ?? bits), familyOf(listed));
    return (_host, port, address) => atPort(port) && address !== undefined && range.check(address, familyOf(address));
  }
  if (hasValidPort && prefix === undefined && /^[\w.-]+$/.test(name) && !isIP(name)) {
    return (host, port) => atPort(port) && host === name;
  }
  throw new UsageError(
    `tools.ssrfWhitelist: "${entry}" is not a range (192.168.1.0/24), an address or a host name (nas.local). ` +
      "Write it without a scheme or wildcard. A port may follow, as in nas.local:8123.",
  );
}

function hostName(name: string): string {
  return isIP(name) ? name : domainToASCII(name).replace(/\.$/, "");
}
