// Opens the mailbox, and turns IMAP's failures into `ChannelError`s.
import type { Socket } from "node:net";
import { ImapFlow, type MailboxObject } from "imapflow";
import { ChannelError } from "../../domain/channel.ts";
import { withDeadline } from "../../lib/deadline.ts";
import { describeError } from "../../lib/errors.ts";
import { connectTo } from "../../lib/http/connect.ts";
import { isLoopback } from "../../lib/http/hosts.ts";
import { startTls } from "../../lib/http/tunnel.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { cannotReach, type EmailSettings, LOGIN_HINT, requireConsent } from "./account.ts";

/** Longer than the longest pause between two polls. */
const SILENCE_MS = 90_000;
const DEADLINE_SECONDS = 180;
const STARTTLS_PORT = 143;

export interface Mailbox {
  client: ImapFlow;
  status: MailboxObject;
}

/** What the library adds to an error. */
interface ImapFailure {
  authenticationFailed?: boolean;
  mailboxMissing?: boolean;
  tlsFailed?: boolean;
  serverResponseCode?: string;
  responseText?: string;
}

/** The connection lasts until `signal` aborts. */
export async function openMailbox(settings: EmailSettings, signal: AbortSignal): Promise<Mailbox> {
  requireConsent(settings);
  const { imapHost: host, imapPort: port, imapUseSsl, proxy } = settings;
  const isSecure = imapUseSsl && port !== STARTTLS_PORT;
  const socket = await connectTo({ host, port, isSecure, proxy }, signal).catch((error: unknown) => {
    throw cannotReach(`The IMAP server ${host}`, error, "channels.email.imapUseSsl to false");
  });
  const client = new ImapFlow({
    host,
    port,
    secure: isSecure,
    // Without `imapUseSsl`, TLS is still used where it is offered. A bridge on this machine has no certificate to check.
    doSTARTTLS: isSecure ? undefined : imapUseSsl ? true : isLoopback(host) ? false : undefined,
    auth: { user: settings.imapUsername, pass: settings.imapPassword },
    logger: false,
    disableCompression: true,
    autoIdleDelay: 50,
    socketTimeout: SILENCE_MS,
    transport: {
      connect(_options, onConnect) {
        setImmediate(onConnect);
        return socket;
      },
      upgrade: (plain, _options, onSecure) => startTls(plain as Socket, host).once("secureConnect", onSecure),
    },
  });
  // The command that is under way fails too, and a listener hears "close".
  client.on("error", () => client.close());
  signal.addEventListener("abort", () => client.close());
  try {
    await client.connect();
    return { client, status: await client.mailboxOpen(settings.imapMailbox) };
  } catch (error) {
    client.close();
    throw explainImap(settings, error);
  }
}

/** Opens the mailbox for one piece of work. */
export function withMailbox<T>(
  settings: EmailSettings,
  signal: AbortSignal,
  work: (mailbox: Mailbox) => Promise<T>,
): Promise<T> {
  return withDeadline(DEADLINE_SECONDS, signal, async (limited) => work(await openMailbox(settings, limited))).catch(
    (error: unknown) => {
      throw explainImap(settings, error);
    },
  );
}

export function explainImap({ imapHost, imapMailbox }: EmailSettings, error: unknown): ChannelError {
  if (error instanceof ChannelError) return error;
  const { authenticationFailed, mailboxMissing, tlsFailed, serverResponseCode, responseText } = error as ImapFailure;
  const server = `The IMAP server ${imapHost}`;
  const cause = clip(oneLine(responseText ?? describeError(error)), 300);
  if (authenticationFailed && responseText !== undefined && serverResponseCode !== "UNAVAILABLE") {
    const fix = `Check channels.email.imapUsername and channels.email.imapPassword. ${LOGIN_HINT}`;
    return new ChannelError("setup", `${server} does not accept the login (${cause}). ${fix}.`);
  }
  if (mailboxMissing) {
    return new ChannelError(
      "setup",
      `${server} has no folder ${JSON.stringify(imapMailbox)}. Check channels.email.imapMailbox.`,
    );
  }
  if (tlsFailed) {
    return new ChannelError("setup", `${server} could not start TLS (${cause}), so the password was not sent.`);
  }
  return new ChannelError("transient", `${server} failed (${cause}).`);
}
