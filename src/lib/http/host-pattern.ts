// Hosts as people write them in a list: `api.example.com`, `*.example.com`, or either with a port or a scheme.
import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import { hostOf, portOf, splitPort } from "./hosts.ts";

export const HOST_PATTERN_FORM = "must be a host such as api.example.com, *.example.com or nas.local:8123";

export interface HostPattern {
  /** With `isWildcard`, the domain whose subdomains match. */
  host: string;
  isWildcard: boolean;
  port?: number;
  /** It was written with `http://`. */
  isPlainHttp: boolean;
}

/** A path after the host is ignored, since people paste the address of an API. */
export function parseHostPattern(text: string): HostPattern | undefined {
  const [, scheme, star, place = ""] = /^(?:(https?):\/\/)?(\*\.)?([^/\s]+)(?:\/\S*)?$/i.exec(text) ?? [];
  const [name, port] = splitPort(place);
  const bare = name.replace(/^\[|\]$/g, "");
  const host = isIP(bare) ? bare : domainToASCII(bare).replace(/\.$/, "");
  const isValid = star ? /^[\w-]+(\.[\w-]+)+$/.test(host) && !isIP(host) : isIP(host) || /^[\w.-]+$/.test(host);
  return isValid ? { host, isWildcard: Boolean(star), port, isPlainHttp: scheme?.toLowerCase() === "http" } : undefined;
}

export function matchesHost({ host, isWildcard, port }: HostPattern, url: URL): boolean {
  const name = hostOf(url).replace(/\.$/, "");
  return (isWildcard ? name.endsWith(`.${host}`) : name === host) && (port === undefined || port === portOf(url));
}
