// Decides whether a mail is really from its sender. Our provider checks that, and says what it found in
// Authentication-Results headers (RFC 8601). But a sender can write such headers too.
import ipaddr from "ipaddr.js";
import type { EmailSettings } from "./account.ts";
import { type Header, valuesOf } from "./headers.ts";

const VERDICT = "authentication-results";
const INTERNAL = ["loopback", "private", "uniqueLocal", "linkLocal", "carrierGradeNat"];

/** A provider that adds its verdict to every mail, wherever among the headers that stands. */
interface Provider {
  /** The name on its verdicts, or the domain of that name. */
  name: string;
  /** It always writes several headers, with one for DKIM and one for DMARC among them. */
  writesSeveral?: true;
}

/** By IMAP server. */
const PROVIDERS: Record<string, Provider> = {
  "imap.gmail.com": { name: "mx.google.com" },
  "imap.googlemail.com": { name: "mx.google.com" },
  "imap.mail.me.com": { name: "icloud.com", writesSeveral: true },
  "imap.fastmail.com": { name: "messagingengine.com", writesSeveral: true },
};

type VerdictSettings = Pick<EmailSettings, "imapHost" | "authservId">;

interface Verdict {
  /** The name that the checking server gives itself. */
  server: string;
  results: { method: string; result: string; properties: Map<string, string> }[];
}

/**
 * Comments and quoted strings can hold words of the sender's, such as `; dkim=pass`. A comment leaves `()` behind, so
 * that the signer `example.org(x).evil.example` is not read as `example.org`. Empty if one of them is never closed.
 */
function withoutFreeText(value: string): string {
  let [kept, depth, quoted] = ["", 0, undefined as string | undefined];
  for (const [token] of value.matchAll(/\\.|[()"]|[^\\()"]+/gs)) {
    if (quoted !== undefined && token !== '"') quoted += token;
    else if (quoted !== undefined) [kept, quoted] = [kept + (/^[\w.@-]*$/.test(quoted) ? quoted : "?"), undefined];
    else if (token === "(") depth++;
    else if (token === ")" && depth === 0) return "";
    else if (token === ")") kept += --depth === 0 ? "()" : "";
    else if (depth === 0 && token === '"') quoted = "";
    else if (depth === 0) kept += token;
  }
  return depth === 0 && quoted === undefined ? kept : "";
}

function parseVerdict(value: string): Verdict {
  const clauses = withoutFreeText(value)
    .toLowerCase()
    .split(";")
    // Some providers write `dmarc=pass(p=none)`, without a space.
    .map((clause) => clause.replace(/(?<=^|\s)\(\)/g, "").replace(/^(\s*\w+=\w+)\(\)(?!\S)/, "$1"));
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

/**
 * Whether this may be the header with which the provider took the mail from its sender, who may be another customer
 * and have no public address. Only a delivery to the mailbox, by LMTP within the provider's network, is known not to be.
 */
function isHandoverFromSender([name, value]: Header): boolean {
  if (name !== "received") return false;
  if (!/\bwith LMTP/i.test(value) || /\bwith \w*SMTP/i.test(value)) return true;
  const addresses = value
    .replace(/IPv6:/gi, "")
    .split(/[^\w:.]+/)
    .filter((word) => ipaddr.IPv4.isValidFourPartDecimal(word) || ipaddr.IPv6.isValid(word));
  return addresses.some((address) => !INTERNAL.includes(ipaddr.process(address).range()));
}

const isInDomain = (name: string, domain: string): boolean => name === domain || name.endsWith(`.${domain}`);

/**
 * Our provider's verdicts, or why there are none. They are the topmost ones. Whatever stands above the provider's
 * handover cannot be the sender's. Below it, a verdict counts only if the provider is known to add one to every mail:
 * otherwise the topmost may be the sender's own.
 */
export function ownVerdicts(headers: Header[], { imapHost, authservId }: VerdictSettings): Verdict[] | string {
  const top = headers.findIndex(([name]) => name === VERDICT);
  if (top < 0) return "the mail provider added no Authentication-Results header to it";
  const next = headers.findIndex(([name], index) => index > top && name === "received");
  const written = valuesOf(headers.slice(top, next < 0 ? undefined : next), VERDICT);
  // An address such as `"x); dmarc=pass ("@evil.example` is copied into the verdict, by some providers as it is.
  if ([...written, ...valuesOf(headers, "return-path")].some((value) => value.includes('"@'))) {
    return "it was sent from an address in quotes, whose words could pass for a verdict";
  }
  const verdicts = written.map(parseVerdict);
  const server = verdicts[0]?.server ?? "";

  const known = PROVIDERS[imapHost.toLowerCase()];
  const expected = authservId || known?.name;
  if (expected && !isInDomain(server, expected)) {
    return `its verdict is by ${JSON.stringify(server)}, and not by ${expected}`;
  }
  const isAboveHandover = next >= 0 && !headers.slice(0, top).some(isHandoverFromSender);
  if (isAboveHandover || known?.writesSeveral) return verdicts;
  if (expected) return verdicts.slice(0, 1);
  return (
    `its verdict by ${JSON.stringify(server)} stands where a sender could have put it. If that is your provider, ` +
    "and it adds a verdict to every mail, put that name or its domain in channels.email.authservId"
  );
}

/** Why the mail is not proven to be from `sender`. Undefined if it is. */
export function reasonToDoubt(headers: Header[], sender: string, settings: VerdictSettings): string | undefined {
  const verdicts = ownVerdicts(headers, settings);
  if (typeof verdicts === "string") return verdicts;
  const domain = sender.slice(sender.lastIndexOf("@") + 1);
  // Some providers write a header for each method. The first that names a method decides it.
  const resultsOf = (name: string): Verdict["results"] =>
    verdicts.map(({ results }) => results.filter(({ method }) => method === name)).find(({ length }) => length) ?? [];

  const dmarc = resultsOf("dmarc");
  const passesDmarc =
    dmarc.length > 0 &&
    dmarc.every(
      ({ result, properties }) => result === "pass" && properties.get("header.from")?.split("@").at(-1) === domain,
    );
  const passesDkim = resultsOf("dkim").some(({ result, properties }) => {
    const signer = properties.get("header.d") ?? properties.get("header.i")?.split("@").at(-1) ?? "";
    return result === "pass" && signer.includes(".") && isInDomain(domain, signer);
  });
  const isProven = (passesDmarc || passesDkim) && !dmarc.some(({ result }) => result === "fail");
  return isProven ? undefined : `the mail provider found no DKIM signature or DMARC pass of ${domain} on it`;
}
