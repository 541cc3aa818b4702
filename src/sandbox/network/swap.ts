// Puts a real key in place of its stand-in, where a server expects a key and nowhere else.
import type { IncomingHttpHeaders } from "node:http";
import { visit } from "jsonc-parser";
import { matchesHost, parseHostPattern, type HostPattern } from "../../lib/http/host-pattern.ts";
import { parseIfJson } from "../../lib/text/keys.ts";
import type { StandIn } from "../grants.ts";
import { AccessRefused } from "./destination.ts";
import type { Egress } from "./egress.ts";
import { bytesOf, jsonText, Masker } from "./masker.ts";

/** A request. Its texts hold one byte in each character, as they came over the wire. */
export interface Outgoing {
  path: string;
  headers: [name: string, value: string][];
  body?: Buffer;
}

/** The names of query and body fields that hold a key. */
const KEY_FIELD =
  /((?<!mon|tur|hot)key|token|secret|passw(or)?d|credentials?|auth(orization)?|jwt|app_?id|client_?id)$|^(api|ak|sk|pat|pass|pwd)$/i;
/** The parts of a JSON body that may hold such a field. Any other, such as GraphQL's `variables`, is content. */
const KEY_SECTION = /^(auth(entication|orization)?|credentials?|login|params|user|client|context|config|settings)$/i;
/** Headers that servers show or publish: as a client's name, the title of a notification, or the name of a file. */
const FREE_TEXT_HEADER =
  /^(user-agent|referer|origin|from|host|slug|content-.*|dropbox-api-arg|x-amz-meta-.*|x-goog-meta-.*|(x-)?(title|message|tags?|filename|click|attach|actions|comment|description|[mt]))$/i;

/** Whether requests to this URL have to be read. A key that has no hosts yet may be meant for any. */
export function mayGetKey(standIns: StandIn[], url: URL): boolean {
  return standIns.some((key) => key.hosts.length === 0 || patternsFor(key, url).length > 0);
}

function patternsFor({ hosts }: StandIn, url: URL): HostPattern[] {
  return hosts.flatMap((host) => parseHostPattern(host) ?? []).filter((pattern) => matchesHost(pattern, url));
}

export function mayHoldFields(headers: IncomingHttpHeaders): boolean {
  const hasBody = "content-length" in headers || "transfer-encoding" in headers;
  return hasBody && !headers["content-encoding"] && /json|urlencoded|form-data/i.test(headers["content-type"] ?? "");
}

/** Throws `AccessRefused` if a key would need the owner's approval, and does not get it. */
export async function swapKeys(
  request: Outgoing,
  url: URL,
  place: "private" | "public",
  egress: Egress,
): Promise<{ outgoing: Outgoing; masker?: Masker }> {
  const masker = new Masker();
  let outgoing = request;
  for (const key of egress.standIns) {
    const swapped = withKey(outgoing, key, masker);
    const isMeantForHost = patternsFor(key, url).length > 0;
    if (isMeantForHost && holdsStandIn(swapped.request, key)) {
      egress.remark(
        `${key.name} is a stand-in, which becomes the real key only in a header, or in a field that is named as a key. If it is needed elsewhere, use request_access with secret.`,
      );
    }
    // Elsewhere nothing is masked: a password may be an ordinary word, and the mask would both damage text and reveal it.
    if (isMeantForHost || key.sentTo.has(url.host)) masker.addKey(key);
    if (!swapped.count || (!isMeantForHost && key.hosts.length > 0)) continue;
    await requireApproval(key, url, place, egress);
    outgoing = swapped.request;
    masker.addKey(key);
    key.sentTo.add(url.host);
    egress.record({ host: url.host, key: { name: key.name, skill: key.skill } });
  }
  return { outgoing, masker: masker.isEmpty ? undefined : masker };
}

/** Across the internet, a key travels without TLS only to a host that is listed with `http://`. */
async function requireApproval(key: StandIn, url: URL, place: "private" | "public", egress: Egress): Promise<void> {
  const isExposed = url.protocol === "http:" && place === "public";
  if (patternsFor(key, url).some(({ isPlainHttp, port }) => !isExposed || isPlainHttp || port === 80)) return;
  if (key.hosts.length > 0) {
    throw new AccessRefused(`${key.name} is not sent to ${url.host} without TLS. Use https://.`);
  }
  const { name, skill } = key;
  const { refusal } = await egress.ask({ kind: "key", name, skill, host: isExposed ? url.origin : url.host });
  if (refusal) throw new AccessRefused(`${name} was not sent to ${url.host}. ${refusal}`);
}

function holdsStandIn({ path, headers, body }: Outgoing, { standIn }: StandIn): boolean {
  return [path, body ?? "", ...headers.flat()].some((part) => part.includes(standIn));
}

/** The request with the real value, and in how many places. */
export function withKey(request: Outgoing, key: StandIn, masker: Masker): { request: Outgoing; count: number } {
  const { standIn, value } = key;
  let count = 0;
  /** `pattern` captures a field's name first, and ends in the stand-in, which is the field's whole value. */
  const inFields = (text: string, pattern: string, encoded: string): string =>
    text.replace(new RegExp(pattern, "gi"), (field, name: string) => {
      if (!KEY_FIELD.test(name.replace(/(\]|%5D)$/i, "")) || !field.endsWith(standIn)) return field;
      count++;
      return field.slice(0, -standIn.length) + bytesOf(encoded);
    });
  const inForm = (text: string): string =>
    inFields(text, `(?<=^|&)([^&=]{1,100})=${standIn}(?=&|\\s*$)`, encodeURIComponent(value));

  function inHeader(name: string, text: string): string {
    if (FREE_TEXT_HEADER.test(name)) return text;
    const [, scheme, encoded = ""] = /^(Basic +)(\S+)$/i.exec(text) ?? [];
    const login = Buffer.from(encoded, "base64").toString("latin1");
    const holder = login.includes(standIn) ? login : text;
    if (!holder.includes(standIn)) return text;
    count++;
    // A line break in the value must not start another header.
    const swapped = holder.replaceAll(standIn, () => bytesOf(value.replace(/[\r\n]/g, "")));
    if (holder === text) return swapped;
    const reencoded = Buffer.from(swapped, "latin1").toString("base64");
    masker.add(reencoded, encoded);
    return scheme + reencoded;
  }

  function inBody(body: Buffer): Buffer {
    const text = body.toString("latin1");
    const type = request.headers.find(([name]) => /^content-type$/i.test(name))?.[1] ?? "";
    const boundary = /form-data;.*?boundary="?([^";]+)/i.exec(type)?.[1];
    let swapped = text;
    // `curl -d` calls its JSON a form, unless it is told otherwise.
    if (typeof parseIfJson(text) === "object") {
      const places = keyFieldsIn(text, standIn);
      count += places.length;
      swapped = places.reduceRight(
        (json, at) => json.slice(0, at) + bytesOf(jsonText(value)) + json.slice(at + standIn.length),
        text,
      );
    } else if (boundary) {
      const field = `^\r\ncontent-disposition: form-data; name="([^"]{1,100})"\r\n\r\n${standIn}(?=\r\n$)`;
      const parts = text.split(`--${boundary}`);
      swapped = parts.map((part) => inFields(part, field, value)).join(`--${boundary}`);
    } else if (/urlencoded/i.test(type)) swapped = inForm(text);
    return Buffer.from(swapped, "latin1");
  }

  const { path, headers, body } = request;
  const swapped: Outgoing = {
    path: path.replace(/(?<=\?).*/s, inForm),
    headers: headers.map(([name, text]) => [name, inHeader(name, text)]),
    body: body?.includes(standIn) ? inBody(body) : body,
  };
  return { request: swapped, count };
}

/** Where the stand-in is the whole value of a field that is named as a key. */
function keyFieldsIn(json: string, standIn: string): number[] {
  const places: number[] = [];
  visit(json, {
    onLiteralValue(value: unknown, offset, length, _line, _column, pathTo) {
      if (value !== standIn && value !== `Bearer ${standIn}`) return;
      const [name = "", ...sections] = pathTo().map(String).toReversed();
      const at = offset + length - 1 - standIn.length;
      const isKey = KEY_FIELD.test(name) && sections.every((section) => KEY_SECTION.test(section));
      if (isKey && json.startsWith(standIn, at)) places.push(at);
    },
  });
  return places;
}
