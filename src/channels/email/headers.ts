// Reads a mail's headers, and tells from them whether a person wrote it to the bot.
import type { MessageEnvelopeObject } from "imapflow";
import { parseAddress } from "./definition.ts";

/** A name in lower case, and its value on one line. Their order matters: each server adds its own at the top. */
export type Header = [name: string, value: string];

export function parseHeaders(block: Buffer | undefined): Header[] {
  return (block?.toString() ?? "").split(/\r?\n(?![ \t])/).flatMap((line): Header[] => {
    const colon = line.indexOf(":");
    const value = line.slice(colon + 1).replace(/\r?\n/g, "");
    return colon > 0 ? [[line.slice(0, colon).trim().toLowerCase(), value.trim()]] : [];
  });
}

export function valuesOf(headers: Header[], name: string): string[] {
  return headers.flatMap(([each, value]) => (each === name ? value : []));
}

/** The one address in `From`. With several, a provider may have checked another than the one that we read. */
export function senderOf(headers: Header[], { from = [] }: MessageEnvelopeObject): string | undefined {
  const isSingle = from.length === 1 && valuesOf(headers, "from").length === 1;
  return isSingle ? parseAddress(from[0]?.address ?? "") : undefined;
}

/** By the name of a header, the values that show that a program sent the mail. */
const AUTOMATIC: Record<string, RegExp> = {
  "auto-submitted": /^(?!no\b)/i,
  precedence: /^(bulk|list|junk|auto[_-]reply)/i,
  "list-id": /^/,
  "list-post": /^/,
  "list-unsubscribe": /^/,
  "x-autoreply": /^/,
  "x-autorespond": /^/,
  "x-qq-auto-reply": /^/,
  "x-auto-response-suppress": /all|oof|autoreply/i,
  "x-failed-recipients": /^/,
  "return-path": /^<\s*>$/,
  "content-type": /^multipart\/report/i,
};
const AUTOMATIC_SENDER = /^(mailer-daemon|(do[-_.]?not|no)[-_.]?reply)[@+-]/;
const AUTOMATIC_SUBJECT =
  /^\[?(auto(matic)?[ -]?(reply|response)|out of office( autoreply)?|自动回复|自動回覆)\s*[:：\]]/i;

/** Why a mail must get no answer whoever sent it, if that is so. `own` are the bot's addresses. */
export function reasonToIgnore(
  headers: Header[],
  envelope: MessageEnvelopeObject,
  sender: string,
  own: string[],
): string | undefined {
  if (own.includes(sender)) return "it is from the bot's own address";
  const isAutomatic =
    AUTOMATIC_SENDER.test(sender) ||
    AUTOMATIC_SUBJECT.test(envelope.subject ?? "") ||
    Object.entries(AUTOMATIC).some(([name, pattern]) => valuesOf(headers, name).some((value) => pattern.test(value)));
  if (isAutomatic) return "it is from a list, a bounce or an automatic reply";

  // A signed mail stays valid when its recipient sends it on, so anyone could replay what the owner wrote to them.
  const withoutTag = (address: string): string => address.toLowerCase().replace(/\+[^@]*@/, "@");
  const recipients = [...(envelope.to ?? []), ...(envelope.cc ?? [])].map(({ address = "" }) => withoutTag(address));
  const isRepeated = ["to", "cc", "subject"].some((name) => valuesOf(headers, name).length > 1);
  if (isRepeated) return "it has two To, Cc or Subject lines";
  if (own.some((address) => recipients.includes(withoutTag(address)))) return undefined;
  return `${own[0]} is not in its To or Cc line. If the bot has another address, put that in channels.email.fromAddress`;
}
