// The email channel: writing mail, and the check of an account. `listen.ts` receives.
import MailComposer from "nodemailer/lib/mail-composer";
import type { Address, Channel, ChannelLimits, OutgoingFile, Part } from "../../domain/channel.ts";
import { HOUR_MS } from "../../lib/durations.ts";
import type { Logger } from "../../lib/log.ts";
import type { BotCheck } from "../definition.ts";
import { splitReply } from "../markdown/split.ts";
import { type EmailSettings, ownAddresses, createLoginThrottle } from "./account.ts";
import { parseHeaders } from "./headers.ts";
import { htmlBody, MAIL_HTML, MAX_TEXT } from "./html.ts";
import { type Mailbox, withMailbox } from "./imap.ts";
import { createListen } from "./listen.ts";
import { fetchAttachment } from "./parts.ts";
import { submit } from "./smtp.ts";
import { answeredId, threadHeaders } from "./thread.ts";
import { ownVerdicts } from "./verdict.ts";

const LIMITS = {
  perSecond: 2,
  textLength: MAX_TEXT,
  nonceMs: 0,
  reconnectMs: 60_000,
  answerMs: HOUR_MS,
  downloadBytes: 25 * 2 ** 20,
  // Encoded, that is the 25 MB which most providers take.
  uploadBytes: 17 * 2 ** 20,
} satisfies ChannelLimits;

/** How many of the latest mails a check looks at, for the provider's verdicts. */
const SAMPLE = 10;

/** They ask other programs not to answer, so that two of them never write to each other for ever. */
const autoReplyHeaders = ({ replyTo }: Address): Record<string, string> => ({
  "Auto-Submitted": replyTo ? "auto-replied" : "auto-generated",
  "X-Auto-Response-Suppress": "All",
});

export function openEmail(settings: EmailSettings, log: Logger): Channel {
  const [throttleSmtp, throttleImap] = [createLoginThrottle(), createLoginThrottle()];
  const listen = createListen(settings, log);

  async function write(
    address: Address,
    nonce: string,
    { plain, formatted }: Part,
    file?: OutgoingFile,
  ): Promise<string> {
    if (address.replyTo && !settings.autoReplyEnabled) {
      log.info(
        { channel: "email", to: address.chat },
        "A reply is not sent, because channels.email.autoReplyEnabled is false",
      );
      return nonce;
    }
    const [own] = ownAddresses(settings);
    const mail = new MailComposer({
      from: settings.fromAddress ?? own,
      // Always the proven sender. A `Reply-To` could lead the answer to anyone.
      to: address.chat,
      ...threadHeaders(address, nonce, own, plain),
      headers: autoReplyHeaders(address),
      text: plain,
      html: formatted && htmlBody(formatted),
      // In any other encoding, a text file's line ends would be changed.
      attachments: file && [
        { filename: file.name, content: Buffer.from(file.bytes), contentTransferEncoding: "base64" },
      ],
    });
    await throttleSmtp(submit(settings, { to: address.chat, source: await mail.compile().build() }));
    return nonce;
  }

  return {
    name: "email",
    limits: LIMITS,
    listen: (listener, signal) => throttleImap(listen(listener, signal)),
    render: (text, format) => splitReply(text, MAIL_HTML, format),
    send: (address, part, { nonce }) => write(address, nonce, part),
    async sendFile(address, file, nonce, caption) {
      await write(address, nonce, { plain: [caption ?? [], file.name].flat().join("\n") }, file);
    },
    async deleteInput({ address }) {
      await withMailbox(settings, new AbortController().signal, (mailbox) => deleteMail(mailbox, address));
      return "I have deleted your mail from my mailbox, since it holds a key. Please delete your own copy too.";
    },
    download: (attachment, signal) =>
      withMailbox(settings, signal, (mailbox) => fetchAttachment(mailbox, attachment, LIMITS.downloadBytes)),
  };
}

/** Deletes the mail that an address replies to. Gmail only archives what is deleted outside its bin, so it goes by way of that. */
async function deleteMail({ client }: Mailbox, address: Address): Promise<void> {
  const id = answeredId(address);
  /** A search matches parts of a header, so what it finds is compared in full. */
  async function find(): Promise<number[]> {
    const found = id ? await client.fetchAll({ header: { "message-id": id } }, { envelope: true }, { uid: true }) : [];
    return found
      .filter(
        ({ envelope }) => envelope?.messageId === id && envelope?.from?.[0]?.address?.toLowerCase() === address.chat,
      )
      .map(({ uid }) => uid);
  }
  let uids = await find();
  const bin = (await client.list()).find(({ specialUse }) => specialUse === "\\Trash");
  if (bin && uids.length > 0 && (await client.messageMove(uids, bin.path, { uid: true }))) {
    await client.mailboxOpen(bin.path);
    uids = await find();
  }
  if (uids.length === 0 || !(await client.messageDelete(uids, { uid: true }))) throw new Error("it was not deleted");
}

/** It logs in to both servers, and changes and sends nothing. */
export async function checkEmail(settings: EmailSettings): Promise<BotCheck> {
  const advice = await withMailbox(settings, new AbortController().signal, (mailbox) =>
    adviceOnVerdicts(mailbox, settings),
  );
  await submit(settings);
  if (settings.allowFrom?.length === 0) {
    advice.push("Nobody is let in yet. Put your address in channels.email.allowFrom.");
  }
  return { account: ownAddresses(settings)[0], advice };
}

/** Says so if none of the latest mails has a verdict that would count, since every mail would then be ignored. */
async function adviceOnVerdicts({ client, status }: Mailbox, settings: EmailSettings): Promise<string[]> {
  if (status.exists === 0) return [];
  const latest = await client.fetchAll(`${Math.max(1, status.exists - SAMPLE + 1)}:*`, { headers: true });
  const problems = latest.map(({ headers }) => ownVerdicts(parseHeaders(headers), settings));
  if (!problems.every((problem) => typeof problem === "string")) return [];
  return [`None of the latest mails proves its sender. The last one would be ignored, because ${problems.at(-1)}.`];
}
