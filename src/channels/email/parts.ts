// Fetches the text of a mail, and lists its files. A file is fetched only when its turn begins.
import type { ImapFlow, MessageStructureObject as Part } from "imapflow";
import { attachmentKindOf, ChannelError, type Attachment } from "../../domain/channel.ts";
import { readBody } from "../../lib/http/fetch.ts";
import { textOfHtml } from "./html.ts";
import type { Mailbox } from "./imap.ts";

/** Of each text part. What lies beyond is quoted history, or more than a model should get. */
const MAX_TEXT_BYTES = 2 ** 20;
const MAX_TEXT_PARTS = 10;
/** A smaller picture within the text is a logo in a signature. */
const MIN_INLINE_BYTES = 10_000;
const CHUNK_BYTES = 2 ** 20;

const nameOf = ({ dispositionParameters, parameters }: Part): string | undefined =>
  dispositionParameters?.filename ?? parameters?.name;
const isText = (part: Part): boolean =>
  /^text\/(plain|html)$/.test(part.type) && part.disposition !== "attachment" && !nameOf(part);

/** The parts that hold the text, and all that are files. Of alternatives, the text is taken from one. */
export function sortParts(part: Part): { texts: Part[]; files: Part[] } {
  if (!part.type.startsWith("multipart/")) {
    return isText(part) ? { texts: [part], files: [] } : { texts: [], files: [part] };
  }
  const children = (part.childNodes ?? []).map(sortParts);
  const texts = children.map((child) => child.texts);
  // Some programs send a blank plain part beside the HTML.
  const firstWritten = texts.find((parts) => parts.some(({ size = 0 }) => size > 4)) ?? texts[0] ?? [];
  return {
    texts: part.type === "multipart/alternative" ? firstWritten : texts.flat(),
    files: children.flatMap(({ files }) => files),
  };
}

export async function fetchText(client: ImapFlow, uid: number, parts: Part[]): Promise<string> {
  const texts: string[] = [];
  for (const { part = "1", type } of parts.slice(0, MAX_TEXT_PARTS)) {
    const { content } = await client.download(String(uid), part, { uid: true, maxBytes: MAX_TEXT_BYTES });
    const text = (await readBody(content ?? null, Infinity)).toString();
    texts.push(type === "text/html" ? textOfHtml(text) : text);
  }
  return texts.join("\n");
}

export function attachmentsOf({ status }: Mailbox, uid: number, files: Part[]): Attachment[] {
  return files.flatMap((file): Attachment[] => {
    const { type, part = "1", encoding, size: encoded = 0 } = file;
    // Base64 takes 78 bytes for a line of 57.
    const size = encoding === "base64" ? Math.floor((encoded * 57) / 78) : encoded;
    const isLogo = type.startsWith("image/") && file.id && file.disposition !== "attachment" && size < MIN_INLINE_BYTES;
    if (isLogo || type.endsWith("-signature")) return [];
    const name = nameOf(file) ?? (type === "message/rfc822" ? "mail.eml" : type.replace("/", "."));
    return [{ kind: attachmentKindOf(type), name, size, source: `${status.uidValidity}:${uid}:${part}` }];
  });
}

export async function fetchAttachment(
  { client, status }: Mailbox,
  { source }: Attachment,
  maxBytes: number,
): Promise<Buffer> {
  const [validity, uid = "", part] = source.split(":");
  const options = { uid: true, decodeText: false, chunkSize: CHUNK_BYTES, maxBytes: maxBytes + 1 };
  const { content } = validity === String(status.uidValidity) ? await client.download(uid, part, options) : {};
  if (!content) throw new ChannelError("rejected", "The mail is no longer in the inbox.");
  const bytes = await readBody(content, Infinity);
  if (bytes.length > maxBytes) {
    throw new ChannelError("rejected", `The file is larger than the limit of ${maxBytes / 2 ** 20} MB.`);
  }
  return bytes;
}
