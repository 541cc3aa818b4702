// A mail provider on loopback: a mailbox in a real Dovecot, an SMTP server, and the people who write to the bot.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { ServerResponse } from "node:http";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import PostalMime, { type Email } from "postal-mime";
import { SMTPServer } from "smtp-server";
import { type Dovecot, PASSWORD } from "./dovecot.ts";
import { png } from "./images.ts";
import { createPlatform, TooManyRequests } from "./platform.ts";
import { demand, Refusal, type Upload } from "./server.ts";
import { changed, matches, until } from "./until.ts";

export const ALICE = { id: "alice@example.org", name: "Alice" };
export const BOB = { id: "bob@example.net", name: "Bob" };
type User = typeof ALICE;

/** The name under which the provider signs its verdicts. */
export const PROVIDER = "mx.provider.test";
/** The header with which it takes a mail from the internet. */
export const ENTRY = `Received: from out.example.org (out.example.org [203.0.113.7])\r\n\tby ${PROVIDER} with ESMTPS; Sat, 2 Jan 2027 10:00:00 +0000`;

export interface Draft {
  subject?: string;
  /** They replace the headers of the same name, and `undefined` leaves one out. */
  headers?: Record<string, string | undefined>;
  /** The lines above the sender's own headers. By default, the provider's verdict that the mail is theirs. */
  trace?: string[];
  /** The type of the text, which may also be given as bytes. */
  type?: string;
  files?: (Upload & { type?: string })[];
  arrived?: Date;
}

/** A mail that the bot has sent. */
export interface Sent {
  to: string[];
  text: string;
  files: Upload[];
  parsed: Email;
}

export interface EmailOptions {
  /** The SMTP server then wants STARTTLS. */
  tls?: { key: string; cert: string };
  maxBytes?: number;
}

const encodeWord = (text: string) =>
  /^[ -~]*$/.test(text) ? text : `=?utf-8?B?${Buffer.from(text).toString("base64")}?=`;
const partOf = (headers: string, data: Buffer | string) =>
  `${headers}\r\nContent-Transfer-Encoding: base64\r\n\r\n${Buffer.from(data).toString("base64").replace(/.{76}/g, "$&\r\n")}\r\n`;

function bodyOf(text: string | Buffer, { type = "text/plain; charset=utf-8", files = [] }: Draft): string {
  if (type.startsWith("multipart/")) return `Content-Type: ${type}\r\n\r\n${String(text)}`;
  const words = partOf(`Content-Type: ${type}`, text);
  const attached = files.map(({ name, data, type: own = "application/octet-stream" }) =>
    partOf(`Content-Type: ${own}\r\nContent-Disposition: attachment; filename="${encodeWord(name)}"`, data),
  );
  if (files.length === 0) return words;
  return `Content-Type: multipart/mixed; boundary=part\r\n\r\n${[words, ...attached].map((part) => `--part\r\n${part}`).join("")}--part--\r\n`;
}

async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** Faults can be injected into `login` and `send` of the SMTP server, and into `imap`, which is a new connection to Dovecot. */
export async function startEmail(dovecot: Dovecot, { tls, maxBytes = 25 * 2 ** 20 }: EmailOptions = {}) {
  const address = `bot-${randomUUID().slice(0, 8)}@provider.test`;
  const mailbox = dovecot.mailbox(address);
  const sent: Sent[] = [];
  const { perform, ...platform } = createPlatform<object>(true);

  /** Runs a step through the faults, which are written for HTTP. `drop` ends the connection. */
  async function step(name: string, drop: () => void, work: () => unknown): Promise<Error | undefined> {
    const response = Object.assign(new EventEmitter(), {
      destroyed: false,
      destroy: () => ((response.destroyed = true), drop()),
    });
    try {
      await perform(name, {}, response as unknown as ServerResponse, work);
      return undefined;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error instanceof TooManyRequests) return Object.assign(new Error("4.7.0 Greylisted"), { responseCode: 451 });
      const isPassing = error.status >= 500 || error.status === 408;
      return Object.assign(new Error(error.message), { responseCode: isPassing ? 451 : name === "login" ? 535 : 550 });
    }
  }

  const smtpSockets = new Map<number | undefined, Socket>();
  const dropper = (session: { remotePort: number }) => () => smtpSockets.get(session.remotePort)?.destroy();
  const smtp = new SMTPServer({
    ...tls,
    size: maxBytes,
    disabledCommands: tls ? [] : ["STARTTLS"],
    disableReverseLookup: true,
    onAuth({ username, password }, session, done) {
      const check = () =>
        demand(username === address && password === PASSWORD, "5.7.8 Username and Password not accepted", 401);
      void step("login", dropper(session), check).then((error) => done(error, { user: username }));
    },
    onMailFrom: (from, _session, done) =>
      done(from.address === address ? undefined : Object.assign(new Error("Not your address"), { responseCode: 553 })),
    async onData(stream, session, done) {
      const source = await buffer(stream);
      const parsed = await PostalMime.parse(source);
      const files = parsed.attachments.map(({ filename, content }) => ({
        name: filename!,
        data: Buffer.from(content as ArrayBuffer),
      }));
      const to = session.envelope.rcptTo.map((each) => each.address);
      const accept = () => {
        demand(!/[^\r\n]{999}/.test(source.toString("latin1")), "A line is too long");
        sent.push({ to, text: parsed.text?.trim() ?? "", files, parsed });
      };
      done(await step("send", dropper(session), accept));
    },
  }).on("error", () => {});
  smtp.server.on("connection", (socket: Socket) => smtpSockets.set(socket.remotePort, socket));

  // The bot reaches Dovecot through this, which sees when it idles and can cut it off.
  const imapSockets = new Set<Socket>();
  const idling = new Set<Socket>();
  const commands: string[] = [];
  const relay = createServer({ noDelay: true }, (client) => {
    imapSockets.add(client.on("error", () => {}));
    client.on("close", () => (imapSockets.delete(client), idling.delete(client), changed()));
    void step(
      "imap",
      () => client.destroy(),
      () => {},
    ).then((error) => {
      if (error || client.destroyed) return void client.end("* BYE Try later\r\n");
      const server = connect({ port: dovecot.port, host: "127.0.0.1", noDelay: true }).on("error", () =>
        client.destroy(),
      );
      client
        .on("close", () => server.destroy())
        .pipe(server)
        .pipe(client);
      client.on("data", (data) => {
        commands.push(String(data));
        if (/ IDLE\r\n/.test(String(data))) idling.add(client);
        changed();
      });
    });
  });
  const [smtpPort, imapPort] = [await listen(smtp.server), await listen(relay)];

  /** A thread between a person and the bot. Its first mail has the subject, and later ones reply to the latest. */
  function thread(user: User = ALICE, subject = "") {
    const own: string[] = [];
    const inThread = ({ to, parsed: { references } }: Sent) =>
      to.includes(user.id) && (own.length === 0 ? !references : own.some((id) => references?.includes(id)));
    const domain = user.id.split("@")[1];
    const chat = {
      id: user.id,
      user,
      /** The bot's mails in this thread. Until the person writes, those that are in no thread. */
      get messages() {
        return sent.filter(inThread);
      },
      get texts() {
        return chat.messages.map(({ text }) => text);
      },
      sees: (pattern: string | RegExp) => until(() => chat.messages.find(({ text }) => matches(text, pattern))),
      send(text: string | Buffer, draft: Draft = {}) {
        const id = `<${randomUUID()}@${domain}>`;
        const references = [...own, chat.messages.at(-1)?.parsed.messageId ?? []].flat();
        const headers = {
          From: `${user.name} <${user.id}>`,
          To: address,
          Subject: encodeWord(draft.subject ?? (references.length > 0 ? `Re: ${subject}` : subject)),
          Date: (draft.arrived ?? new Date()).toUTCString(),
          "Message-ID": id,
          "In-Reply-To": references.at(-1),
          References: references.join("\r\n ") || undefined,
          "MIME-Version": "1.0",
          ...draft.headers,
        };
        const {
          trace = [
            `Authentication-Results: ${PROVIDER};\r\n\tdkim=pass header.d=${domain}; dmarc=pass header.from=${domain}`,
            ENTRY,
          ],
        } = draft;
        const lines = Object.entries(headers).flatMap(([name, value]) =>
          value === undefined ? [] : `${name}: ${value}`,
        );
        const source = Buffer.from([...trace, ...lines, bodyOf(text, draft)].join("\r\n"));
        own.push(id);
        return { id, source, flags: mailbox.deliver(source, draft.arrived) };
      },
      photo: (data = png(), { caption = "" } = {}) =>
        chat.send(caption, { files: [{ name: "photo.png", data, type: "image/png" }] }),
      document: (name: string, data: Buffer | string) => chat.send("", { files: [{ name, data: Buffer.from(data) }] }),
    };
    return chat;
  }

  const disconnect = () => imapSockets.forEach((socket) => socket.destroy());
  const login = {
    imapHost: "127.0.0.1",
    imapPort,
    imapUsername: address,
    imapPassword: PASSWORD,
    smtpHost: "127.0.0.1",
    smtpPort,
  };
  return {
    ...platform,
    address,
    token: PASSWORD,
    /** The product's `channels.email`, open to Alice as a guest. */
    config: {
      enabled: true,
      consentGranted: true,
      ...login,
      imapUseSsl: false,
      smtpUseTls: Boolean(tls),
      allowFrom: [ALICE.id],
    },
    sent,
    /** What the bot has said to the IMAP server. */
    commands,
    mailbox,
    thread,
    get online() {
      return idling.size > 0;
    },
    connected: () => until(() => idling.size > 0),
    disconnect,
    async close() {
      disconnect();
      smtpSockets.forEach((socket) => socket.destroy());
      relay.close();
      smtp.server.close();
    },
  };
}

export type FakeEmail = Awaited<ReturnType<typeof startEmail>>;
