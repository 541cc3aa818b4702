// Decides which proxy, if any, a connection goes through. tunnel.ts makes the connection.
import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import { hostOf, isInRange, isLoopback, portOf, splitPort } from "./hosts.ts";

/** A proxy is wrongly set, cannot be reached, or refuses. The message names it, without its password. */
export class ProxyError extends Error {}

export const PROXY_FORM =
  "must be an http://, https:// or socks5:// address, such as socks5://127.0.0.1:1080. " +
  "In a password, write # as %23, / as %2F and ? as %3F";

const SCHEMES = /^(https?|socks|socks4a?|socks5h?):$/;
const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

/** The proxy that a setting or a variable names, or undefined if it is not one. A bare `host:port` is an HTTP proxy. */
export function parseProxy(text: string): URL | undefined {
  const address = text.trim().replace(/^(?!.*:\/\/)(?=.*:\d+\/?$)/, "http://");
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // An @ after the host means that a password was cut short by a character such as #, and read as the port.
  const isWhole = url?.hostname && !(url.pathname + url.search + url.hash).includes("@");
  return isWhole && SCHEMES.test(url.protocol) ? url : undefined;
}

/** A proxy's address, without its login. */
export function describeProxy(proxy: URL): string {
  return `${proxy.protocol}//${proxy.hostname}:${portOf(proxy)}`;
}

/** A proxy's whole address as curl, and so git, must be given it to use the same port and leave lookups to it. */
export function addressForCurl(proxy: URL): string {
  const login = proxy.username ? `${proxy.username}:${proxy.password}@` : "";
  return describeProxy(proxy)
    .replace(/^socks5?:/, "socks5h:")
    .replace("//", () => `//${login}`);
}

/**
 * The proxy for a URL, or undefined for a direct connection. A `proxy` setting always applies. Without one, the usual
 * variables do, except to loopback and to the hosts in NO_PROXY.
 */
export function proxyFor(url: URL, setting?: string, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  if (setting) return requireProxy("The proxy setting", setting);
  const variable = proxyVariable(/^(https|wss):$/.test(url.protocol) ? "https" : "http", env);
  if (!variable || isLoopback(hostOf(url)) || exemptions(env).some((entry) => exempts(entry, url))) return undefined;
  return requireProxy(variable.name, variable.value);
}

export function requireProxy(source: string, text: string): URL {
  const proxy = parseProxy(text);
  if (!proxy) throw new ProxyError(`${source} ${PROXY_FORM}`);
  return proxy;
}

interface Variable {
  name: string;
  value: string;
}

/** The variable that names the proxy for a scheme. */
export function proxyVariable(scheme: "http" | "https", env: NodeJS.ProcessEnv): Variable | undefined {
  return readVariable(`${scheme}_proxy`, env) ?? readVariable("all_proxy", env);
}

/** As in curl, the lower-case name wins, and an empty value counts as unset. */
function readVariable(lowerCase: string, env: NodeJS.ProcessEnv): Variable | undefined {
  const both = [lowerCase, lowerCase.toUpperCase()].map((name) => ({ name, value: env[name]?.trim() ?? "" }));
  return both.find(({ value }) => value);
}

/** The entries of NO_PROXY. */
export function exemptions(env: NodeJS.ProcessEnv): string[] {
  return (readVariable("no_proxy", env)?.value ?? "").split(/[\s,;]+/).filter(Boolean);
}

/** An entry is `*`, a range, an address or a domain with all that is under it. The last two may have a port. */
function exempts(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const host = hostOf(url).replace(/\.$/, "");
  const bare = entry.replace(/^\w+:\/\/|\/$/g, "");
  const [name, port] = splitPort(bare);
  if (port && port !== portOf(url)) return false;
  const [address = "", prefix] = name.replace(/[[\]]/g, "").split("/");
  if (isIP(address)) return isInRange(host, address, prefix);
  if (address.endsWith(".*")) return isIP(host) === 4 && host.startsWith(address.slice(0, -1));
  const domain = domainToASCII(address.replace(/^\*?\.?|\.$/g, ""));
  return domain !== "" && (host === domain || host.endsWith(`.${domain}`));
}

/**
 * The proxy variables for a program that nanobot starts, so that it connects as nanobot would. Programs differ in
 * which letter case they read, many ignore ALL_PROXY, and few spare loopback unless they are told to.
 * A variable in `own`, which the config gives this program, replaces the inherited one in both cases.
 */
export function proxyEnvironment(inherited: NodeJS.ProcessEnv, own: NodeJS.ProcessEnv = {}): Record<string, string> {
  const replaced = Object.keys(own).map((name) => name.toLowerCase());
  const kept = Object.entries(inherited).filter(([name]) => !replaced.includes(name.toLowerCase()));
  const env = { ...Object.fromEntries(kept), ...own };
  const all = readVariable("all_proxy", env)?.value;
  // A program that does not know ALL_PROXY is unlikely to know SOCKS, and would fail on such an address.
  const fallback = all?.toLowerCase().startsWith("socks") ? undefined : all;
  const proxies = Object.entries({
    http_proxy: readVariable("http_proxy", env)?.value ?? fallback,
    https_proxy: readVariable("https_proxy", env)?.value ?? fallback,
    all_proxy: all,
  }).filter((pair): pair is [string, string] => pair[1] !== undefined);
  if (proxies.length === 0) return {};
  const exempt = exemptions(env);
  proxies.push(["no_proxy", exempt.includes("*") ? "*" : [...new Set([...exempt, ...LOOPBACK_NAMES])].join(",")]);
  return Object.fromEntries(proxies.flatMap(([name, value]) => [[name, value] as const, [name.toUpperCase(), value]]));
}
