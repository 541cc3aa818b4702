// Which conversation a mail belongs to, and the headers that put a reply into the same thread.
import type { MessageEnvelopeObject } from "imapflow";
import type { Address } from "../../domain/channel.ts";
import { startsWithCommand, withoutSecret } from "../../domain/chat-commands.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { type Header, valuesOf } from "./headers.ts";

/** Stands for the conversation of mail that the bot began, such as a job's result. */
const UNTHREADED = "direct";
/** The ids of the bot's mails name their conversation, because some programs send back only the last id of a thread. */
const OWN_ID = /^<nanobot\.(\w{1,24})\./;
/** How many earlier mails a reply's References header names, besides the thread's first mail. */
const MAX_REFERENCES = 10;

/** What an address's `replyTo` holds, as JSON. */
interface ReplyTo {
  subject: string;
  references: string[];
}

export interface Thread {
  address: Address;
  /** The ids of the mails before this one, oldest first. */
  earlier: string[];
  /** One of those is the bot's. */
  isAnswered: boolean;
}

const idsIn = (values: string[]): string[] => values.join(" ").match(/<[!-;=?-~]{1,250}>/g) ?? [];

/** `key` names the thread if the mail has no id. */
export function threadOf(
  headers: Header[],
  { subject = "" }: MessageEnvelopeObject,
  sender: string,
  key: string,
): Thread {
  const earlier = [...new Set(idsIn([...valuesOf(headers, "references"), ...valuesOf(headers, "in-reply-to")]))];
  const [first, ...others] = [...earlier, ...idsIn(valuesOf(headers, "message-id")).slice(0, 1)];
  const named = earlier.map((id) => OWN_ID.exec(id)?.[1]).findLast(Boolean);
  const thread = named ?? fingerprint(first ?? key).slice(0, 12);
  const line = oneLine(subject);
  // What follows the name of a command may be a key.
  const replyTo: ReplyTo = {
    subject: clip(startsWithCommand(line) ? line.replace(/\s.*/, "") : withoutSecret(line), 200),
    references: first ? [first, ...others.slice(-MAX_REFERENCES)] : [],
  };
  return {
    address: {
      channel: "email",
      chat: sender,
      thread: thread === UNTHREADED ? undefined : thread,
      replyTo: JSON.stringify(replyTo),
      group: false,
    },
    earlier,
    isAnswered: named !== undefined,
  };
}

/** The id of the mail that an address replies to. */
export function answeredId({ replyTo }: Address): string | undefined {
  return replyTo && (JSON.parse(replyTo) as ReplyTo).references.at(-1);
}

/** The same for each attempt with one nonce, so that a mail program can drop a second copy. */
export function threadHeaders(
  { thread = UNTHREADED, replyTo }: Address,
  nonce: string,
  from: string,
  text: string,
): object {
  const messageId = `<nanobot.${thread}.${nonce}@${from.split("@")[1]}>`;
  if (replyTo === undefined) return { messageId, subject: clip(oneLine(text.trim().split("\n", 1)[0] ?? ""), 70) };
  const { subject, references } = JSON.parse(replyTo) as ReplyTo;
  return {
    messageId,
    subject: /^re:/i.test(subject) ? subject : `Re: ${subject}`.trim(),
    references,
    inReplyTo: references.at(-1),
  };
}
