// Keeps a URL that the model chose from leading to this machine or to a private network.
import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { hostOf, portOf } from "../../lib/http/hosts.ts";
import { proxyFor } from "../../lib/http/proxy.ts";
import type { HttpRequest } from "../../lib/http/request.ts";
import {
  addressesOf,
  isListedName,
  judgeAddress,
  judgeHost,
  type AddressRule,
} from "../../sandbox/network/address-rule.ts";

/** Throws if the URL's host is not allowed. Otherwise returns the request options that keep it so while connecting. */
export async function guardConnection(
  url: URL,
  rule: AddressRule,
  proxySetting: string | undefined,
  signal: AbortSignal,
): Promise<Pick<HttpRequest, "lookup" | "address">> {
  const host = hostOf(url);
  const port = portOf(url);
  const allows = (address: string): boolean => judgeAddress(rule, host, port, address) === "allowed";
  if (isIP(host)) {
    if (!allows(host)) throw refusal(host);
    return {};
  }
  if (!proxyFor(url, proxySetting)) return { lookup: lookupOnly(allows) };
  if (isListedName(rule, host, port)) return {};

  const found = await addressesOf(host, signal);
  const { isAllowed, allowed } = judgeHost(rule, host, port, found);
  if (!isAllowed) throw refusal(found[0] ? `${host} (${found[0].address})` : host);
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
