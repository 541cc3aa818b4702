// Parses `tools.ssrfWhitelist`: the private hosts that `web_fetch` may reach.
import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";
import { UsageError } from "../../lib/errors.ts";
import { familyOf } from "../../lib/http/proxy.ts";

/** Whether the owner allows a host, by its name or at this address, although it is not public. */
export type Whitelist = (host: string, address?: string) => boolean;

export function parseWhitelist(entries: string[]): Whitelist {
  const hosts = new Set<string>();
  const ranges = new BlockList();
  for (const entry of entries) {
    const [, address = "", prefix] = /^\[?([^/\]]*)\]?(?:\/(\d+))?$/.exec(entry.trim()) ?? [];
    const bits = isIP(address) === 4 ? 32 : 128;
    const host = hostName(address);
    if (isIP(address) && Number(prefix ?? 0) <= bits) {
      ranges.addSubnet(address, Number(prefix ?? bits), familyOf(address));
    } else if (prefix === undefined && /^[\w.-]+$/.test(host) && !isIP(host)) {
      hosts.add(host);
    } else {
      throw new UsageError(
        `tools.ssrfWhitelist: "${entry}" is not a range (192.168.1.0/24), an address or a host name (nas.local). ` +
          "Write it without a scheme, port or wildcard.",
      );
    }
  }
  return (host, address) =>
    hosts.has(hostName(host)) || (address !== undefined && ranges.check(address, familyOf(address)));
}

function hostName(name: string): string {
  return domainToASCII(name).replace(/\.$/, "");
}
