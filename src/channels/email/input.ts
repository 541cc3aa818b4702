// Turns a mail from someone who is let in into `Input`s.
import type { FetchMessageObject } from "imapflow";
import type { Input, Sender } from "../../domain/channel.ts";
import { leadingSecret, startsWithCommand, withoutSecret } from "../../domain/chat-commands.ts";
import { parseTypedAnswer } from "../../domain/question.ts";
import { clipMiddle, oneLine } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import type { Header } from "./headers.ts";
import type { Mailbox } from "./imap.ts";
import { attachmentsOf, fetchText, sortParts } from "./parts.ts";
import { splitBody } from "./quotes.ts";
import { threadOf } from "./thread.ts";

const MAX_FILES = 20;
const FORWARD_SUBJECT = /^(fwd?|wg|tr|rv|转发|轉寄)\s?[:：]/i;
const REPLY_SUBJECT = /^(re|aw|sv|回复|答复|回覆)\s?[:：]/i;

/** A mail as an input with no content yet. That is all that is passed on of a stranger's. */
export function emptyInputOf({ status }: Mailbox, mail: FetchMessageObject, headers: Header[], sender: Sender): Input {
  const { envelope = {}, uid } = mail;
  // A mail keeps its own id when it is delivered twice, or when the server numbers its mails anew.
  const id = fingerprint(`${sender.id} ${envelope.messageId || `${status.uidValidity}:${uid}`}`);
  return {
    id,
    address: threadOf(headers, envelope, sender.id, id).address,
    sender,
    text: "",
    addressed: true,
    attachments: [],
  };
}

/** One input, or for a forward the comment and then the forwarded text, which is not the sender's instruction. */
export async function toInputs(
  mailbox: Mailbox,
  mail: FetchMessageObject,
  headers: Header[],
  sender: Sender,
  maxChars: number,
): Promise<Input[]> {
  const { envelope = {}, uid, bodyStructure = { type: "text/plain" } } = mail;
  const input = emptyInputOf(mailbox, mail, headers, sender);
  const { earlier, isAnswered } = threadOf(headers, envelope, sender.id, input.id);
  const subject = oneLine(envelope.subject ?? "");
  const kind = FORWARD_SUBJECT.test(subject)
    ? "forward"
    : earlier.length > 0 || REPLY_SUBJECT.test(subject)
      ? "reply"
      : "new";
  const { texts, files } = sortParts(bodyStructure);
  const body = await fetchText(mailbox.client, uid, texts);
  const { own, rest, isForward } = splitBody(body, kind);
  // Files are fetched later, so a mail that has some must stay.
  input.quotesSecret = files.length === 0 && [subject, body].some((text) => withoutSecret(text) !== text);

  const ownSubject = kind === "new" ? subject : "";
  const command = isForward ? undefined : commandIn(ownSubject, own);
  // Its files can only be a signature's pictures.
  if (command) return [{ ...input, text: clipMiddle(command, maxChars) }];

  const attachments = attachmentsOf(mailbox, uid, files);
  const dropped = attachments.splice(MAX_FILES).length;
  // A skill's `/name` must come first.
  const words = ownSubject && own && !own.startsWith("/") ? `Subject: ${ownSubject}\n\n${own}` : own || ownSubject;
  const note = dropped > 0 ? `[${dropped} more files were left out: a mail may have ${MAX_FILES}.]` : "";
  const text = [clipMiddle(words, maxChars), note].filter(Boolean).join("\n\n");

  if (isForward && rest) {
    const forward = { ...input, text: clipMiddle(rest, maxChars), forwardedFrom: "another mail", attachments };
    return text
      ? [
          { ...input, text, partial: true },
          { ...forward, id: `${input.id}:forward`, quotesSecret: false },
        ]
      : [forward];
  }
  // When the bot is brought into a thread that others began, the history is new to it.
  const isNewHistory = rest !== "" && !isAnswered && !(await hasMail(mailbox, earlier[0]));
  const quoted = isNewHistory ? { from: "the people in this thread", text: clipMiddle(rest, maxChars) } : undefined;
  return text || quoted || attachments.length > 0 ? [{ ...input, text, quoted, attachments }] : [];
}

/** A command, or the answer to a question, without the name that follows it. Undefined if the mail is neither. */
function commandIn(subject: string, body: string): string | undefined {
  if (startsWithCommand(subject)) return subject;
  // A key must not go to the model because a greeting stands above it.
  const secretAt = body.search(/^\/secrets?\s/im);
  if (secretAt >= 0 && withoutSecret(body) !== body) return leadingSecret(body.slice(secretAt));
  if (startsWithCommand(body)) return body.split(/\n\s*\n/, 1)[0];
  const [line = ""] = body.split("\n", 1);
  return parseTypedAnswer(line)?.code && line.trim();
}

async function hasMail({ client }: Mailbox, id: string | undefined): Promise<boolean> {
  const found = id && (await client.search({ header: { "message-id": id } }));
  return Array.isArray(found) && found.length > 0;
}
