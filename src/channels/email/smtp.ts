// Hands a mail to the SMTP server, and turns its failures into `ChannelError`s.
import SMTPConnection from "nodemailer/lib/smtp-connection";
import { ChannelError } from "../../domain/channel.ts";
import { withDeadline } from "../../lib/deadline.ts";
import { describeError, errorCode } from "../../lib/errors.ts";
import { connectTo } from "../../lib/http/connect.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { cannotReach, type EmailSettings, LOGIN_HINT, ownAddresses, requireConsent } from "./account.ts";

const SILENCE_MS = 60_000;
const SEND_SECONDS = 600;
const TLS_PORT = 465;
/** Providers count logins, and lock an account that has too many. */
const BUSY_PAUSE_MS = 30_000;

/** What the library adds to an error. */
interface SmtpFailure {
  responseCode?: number;
  response?: string;
}

/** One attempt, on a connection of its own. Without a mail, it only tries the login. */
export async function submit(settings: EmailSettings, mail?: { to: string; source: Buffer }): Promise<void> {
  requireConsent(settings);
  const { smtpHost: host, smtpPort: port, smtpUseTls, proxy } = settings;
  const [from] = ownAddresses(settings);
  const isSecure = settings.smtpUseSsl || port === TLS_PORT;
  const login = {
    user: settings.smtpUsername ?? settings.imapUsername,
    pass: settings.smtpPassword ?? settings.imapPassword,
  };
  let isSending = false;

  async function runSmtpSession(signal: AbortSignal): Promise<void> {
    const socket = await connectTo({ host, port, isSecure, proxy }, signal).catch((error: unknown) => {
      throw cannotReach(`The SMTP server ${host}`, error, "channels.email.smtpUseSsl to false");
    });
    const connection = new SMTPConnection({
      host,
      port,
      connection: socket,
      secure: isSecure,
      secured: isSecure,
      requireTLS: smtpUseTls,
      ignoreTLS: !smtpUseTls,
      // By default this machine's name would be in every mail.
      name: from.split("@")[1],
      socketTimeout: SILENCE_MS,
    });
    const broken = new Promise<never>((_, reject) => {
      connection.on("error", reject).on("end", () => setImmediate(reject, new Error("it closed the connection")));
    });
    const step = (start: (done: (error?: Error | null) => void) => void): Promise<void> =>
      Promise.race([
        broken,
        new Promise<void>((resolve, reject) => start((error) => (error ? reject(error) : resolve()))),
      ]);
    try {
      await step((done) => connection.connect(done));
      await step((done) => connection.login(login, done));
      isSending = true;
      if (mail) {
        await step((done) => connection.send({ from, to: mail.to, size: mail.source.length }, mail.source, done));
      }
      connection.quit();
    } finally {
      connection.close();
    }
  }

  await withDeadline(SEND_SECONDS, new AbortController().signal, runSmtpSession).catch((error: unknown) => {
    throw error instanceof ChannelError ? error : explain(settings, error, isSending);
  });
}

function explain({ smtpHost, smtpPassword }: EmailSettings, error: unknown, isSending: boolean): ChannelError {
  const { responseCode: status = 0, response } = error as SmtpFailure;
  const server = `The SMTP server ${smtpHost}`;
  const cause = clip(oneLine(response ?? describeError(error)), 300);
  if (errorCode(error) === "ETLS" && status >= 500) {
    const fix = "Check channels.email.smtpPort. For a server on this machine, set channels.email.smtpUseTls to false";
    return new ChannelError("setup", `${server} could not start TLS (${cause}), so the password was not sent. ${fix}.`);
  }
  if (status >= 400 && status < 500) {
    const isBusy = /rate|too many|limit|frequen/i.test(cause);
    const message = `${server} asks to try again later (${cause}).`;
    return isBusy
      ? new ChannelError("limited", message, { retryAfterMs: BUSY_PAUSE_MS })
      : new ChannelError("transient", message);
  }
  if (errorCode(error) === "EAUTH") {
    const key = `channels.email.${smtpPassword === undefined ? "imap" : "smtp"}Password`;
    return new ChannelError("setup", `${server} does not accept the login (${cause}). Check ${key}. ${LOGIN_HINT}.`);
  }
  // The library itself refuses a mail that is larger than the server says it takes.
  if (isSending && (status >= 500 || errorCode(error) === "EMESSAGE")) {
    return new ChannelError("rejected", `${server} refused the mail (${cause}).`);
  }
  return new ChannelError("transient", `${server} failed (${cause}).`, { mayHaveArrived: isSending });
}
