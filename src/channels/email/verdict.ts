// Decides whether a mail is really from its sender. Our provider checks that, and says what it found in
// Authentication-Results headers (RFC 8601). But a sender can write such headers too.
import ipaddr from "ipaddr.js";
import type { EmailSettings } from "./account.ts";
import type { Header } from "./headers.ts";

const VERDICT = "authentication-results";
const INTERNAL = ["loopback", "private", "uniqueLocal", "linkLocal", "carrierGradeNat"];

/** By IMAP server, the name on the verdict of a provider that adds one to every mail, but low among the headers. */
const KNOWN_NAMES: Record<string, string> = {
  "imap.gmail.com": "mx.google.com",
  "imap.googlemail.com": "mx.google.com",
};

type Trust = Pick<EmailSettings, "imapHost" | "authservId">;

interface Verdict {
  /** The name that the checking server gives itself. */
  server: string;
  results: { method: string; result: string; properties: Map<string, string> }[];
}

/** Comments and quoted strings can hold words of the sender's, such as `; dkim=pass`. */
function withoutFreeText(value: string): string {
  let [kept, depth, quoted] = ["", 0, undefined as string | undefined];
  for (const [token] of value.matchAll(/\\.|[()"]|[^\\()"]+/gs)) {
    if (quoted !== undefined && token !== '"') quoted += token;
    else if (quoted !== undefined) [kept, quoted] = [kept + (/^[\w.@-]*$/.test(quoted) ? quoted : "?"), undefined];
    else if (token === "(") depth++;
    else if (token === ")") [depth, kept] = [Math.max(0, depth - 1), `${kept} `];
    else if (depth === 0 && token === '"') quoted = "";
    else if (depth === 0) kept += token;
  }
  return kept;
}

function parseVerdict(value: string): Verdict {
  const clauses = withoutFreeText(value).toLowerCase().split(";");
  const results = clauses.flatMap((clause) => {
    const words = clause.trim().split(/\s+/);
    const [[method, result] = [], ...pairs] = words.map((word) => /^([\w.-]+)=(.*)$/.exec(word)?.slice(1) ?? []);
    const properties = new Map(pairs.toReversed().map(([key = "", text = ""]) => [key, text]));
    return method && result ? { method, result, properties } : [];
  });
  // Microsoft leaves its name out.
  const [server = ""] = clauses[0]?.includes("=") ? [] : (clauses[0]?.trim().split(/\s/) ?? []);
  return { server, results };
}

/** Whether this is the header with which a server took the mail from the internet. */
function isEntry([name, value]: Header): boolean {
  if (name !== "received" || !/^from\b/i.test(value)) return false;
  const addresses = value
    .replace(/IPv6:/gi, "")
    .split(/[^\w:.]+/)
    .filter((word) => ipaddr.IPv4.isValidFourPartDecimal(word) || ipaddr.IPv6.isValid(word));
  return addresses.some((address) => !INTERNAL.includes(ipaddr.process(address).range()));
}

const isWithin = (name: string, domain: string): boolean => name === domain || name.endsWith(`.${domain}`);

/**
 * Our provider's verdicts, or why there are none. They are the topmost ones. Whatever stands above the provider's first
 * `Received` cannot be the sender's. Below it, a verdict counts only if the provider is known to add one to every mail:
 * otherwise the topmost may be the sender's own.
 */
export function ownVerdicts(headers: Header[], { imapHost, authservId }: Trust): Verdict[] | string {
  const top = headers.findIndex(([name]) => name === VERDICT);
  if (top < 0) return "the mail provider added no Authentication-Results header to it";
  const next = headers.findIndex(([name], index) => index > top && name === "received");
  const verdicts = headers
    .slice(top, next < 0 ? undefined : next)
    .flatMap(([name, value]) => (name === VERDICT ? parseVerdict(value) : []));
  const server = verdicts[0]?.server ?? "";

  const expected = authservId ?? KNOWN_NAMES[imapHost.toLowerCase()];
  if (expected && !isWithin(server, expected)) {
    return `its verdict is by ${JSON.stringify(server)}, and not by ${expected}`;
  }
  const entry = headers.findIndex(isEntry);
  if (entry > top) return verdicts;
  if (entry < 0 || expected) return verdicts.slice(0, 1);
  return (
    `its verdict by ${JSON.stringify(server)} stands where a sender could have put it. If that is your provider, ` +
    "and it adds a verdict to every mail, put that name or its domain in channels.email.authservId"
  );
}

/** Why the mail is not proven to be from `sender`. Undefined if it is. */
export function reasonToDoubt(headers: Header[], sender: string, trust: Trust): string | undefined {
  const verdicts = ownVerdicts(headers, trust);
  if (typeof verdicts === "string") return verdicts;
  const domain = sender.slice(sender.lastIndexOf("@") + 1);
  // Some providers write a header for each method. The first that names a method decides it.
  const resultsOf = (name: string): Verdict["results"] =>
    verdicts.map(({ results }) => results.filter(({ method }) => method === name)).find(({ length }) => length) ?? [];

  const dmarc = resultsOf("dmarc");
  const passesDmarc = dmarc.some(
    ({ result, properties }) =>
      result === "pass" && (properties.get("header.from")?.split("@").at(-1) ?? domain) === domain,
  );
  const passesDkim = resultsOf("dkim").some(({ result, properties }) => {
    const signer = properties.get("header.d") ?? properties.get("header.i")?.split("@").at(-1) ?? "";
    return result === "pass" && signer.includes(".") && isWithin(domain, signer);
  });
  const isProven = (passesDmarc || passesDkim) && !dmarc.some(({ result }) => result === "fail");
  return isProven ? undefined : `the mail provider found no DKIM signature or DMARC pass of ${domain} on it`;
}
