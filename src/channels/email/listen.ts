// Watches the mailbox, and passes on the mail that people have really written to the bot.
import { once } from "node:events";
import type { FetchMessageObject } from "imapflow";
import type { Channel, Input, Listener } from "../../domain/channel.ts";
import { withDeadline } from "../../lib/deadline.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { describeError } from "../../lib/errors.ts";
import type { Logger } from "../../lib/log.ts";
import { connectionLost } from "../faults.ts";
import { runSession } from "../session.ts";
import { type EmailSettings, ownAddresses } from "./account.ts";
import { parseHeaders, reasonToIgnore, senderOf } from "./headers.ts";
import { explainImap, type Mailbox, openMailbox } from "./imap.ts";
import { emptyInputOf, toInputs } from "./input.ts";
import { openPosition, POSITION_FIELDS } from "./position.ts";
import { reasonToDoubt } from "./verdict.ts";

/** Each poll is also a sign of life, which the gateway wants within two minutes. */
const MAX_POLL_SECONDS = 60;
/** A mail that cannot be read so often, on a connection that works, must not hold up those behind it. */
const MAX_FAILURES = 5;
/** This many equal mails in a row, each within minutes of the last, come from a responder that does not say it is one. */
const MAX_ECHOES = 5;
const ECHO_MS = 10 * MINUTE_MS;

export function createListen(settings: EmailSettings, log: Logger): Channel["listen"] {
  let failed = { uid: 0, times: 0 };
  /** By sender, their latest mail. */
  const echoes = new Map<string, { id: string; text: string; at: number; times: number }>();

  function ignore(from: string | undefined, reason: string, level: "info" | "warn"): Input[] {
    log[level]({ channel: "email", from }, `A mail is ignored, because ${reason}`);
    return [];
  }

  function isEcho({ id, sender, text, attachments, forwardedFrom, partial }: Input): boolean {
    const [last, at] = [echoes.get(sender.id), performance.now()];
    const isSame =
      last?.text === text && at - last.at < ECHO_MS && attachments.length === 0 && !forwardedFrom && !partial;
    const times = isSame ? last.times + Number(last.id !== id) : 1;
    echoes.set(sender.id, { id, text, at, times });
    return times > MAX_ECHOES;
  }

  /** Only the headers are fetched until the sender is proven and let in. */
  async function read(mailbox: Mailbox, mail: FetchMessageObject, listener: Listener): Promise<Input[]> {
    const { envelope = {} } = mail;
    const headers = parseHeaders(mail.headers);
    const id = senderOf(headers, envelope);
    if (id === undefined) return ignore(id, "it does not have exactly one sender", "info");
    const sender = { id, name: envelope.from?.[0]?.name || id };
    // The gateway logs how to let them in, and answers nothing.
    if (!listener.admits(sender)) return [emptyInputOf(mailbox, mail, headers, sender)];
    const reason =
      reasonToIgnore(headers, envelope, id, ownAddresses(settings)) ?? reasonToDoubt(headers, id, settings);
    if (reason) return ignore(id, reason, "warn");
    const inputs = await toInputs(mailbox, mail, headers, sender, settings.maxBodyChars);
    return inputs[0] && isEcho(inputs[0]) ? ignore(id, "it repeats the sender's last mails", "warn") : inputs;
  }

  async function run(listener: Listener, stop: AbortController): Promise<void> {
    const mailbox = await openMailbox(settings, stop.signal);
    const { client } = mailbox;
    const explained = <T>(request: Promise<T>): Promise<T> =>
      request.catch((error: unknown) => Promise.reject(explainImap(settings, error)));
    let hasNews = false;
    client.on("exists", () => (hasNews = true));
    client.on("close", () => stop.abort(connectionLost(`the IMAP server ${settings.imapHost}`)));
    const position = await explained(openPosition(mailbox, settings, listener));

    async function take(uid: number): Promise<void> {
      let mail: FetchMessageObject = { seq: 0, uid };
      let inputs: Input[] = [];
      try {
        const fields = { ...POSITION_FIELDS, headers: true, bodyStructure: true };
        mail = (await client.fetchOne(String(uid), fields, { uid: true })) || mail;
        // Without headers, it has been deleted meanwhile.
        if (mail.headers && !position.isOld(mail)) inputs = await read(mailbox, mail, listener);
      } catch (error) {
        if (client.usable) failed = { uid, times: failed.uid === uid ? failed.times + 1 : 1 };
        if (!client.usable || failed.times < MAX_FAILURES) throw explainImap(settings, error);
        log.error(
          { channel: "email", uid, cause: describeError(error) },
          "A mail could not be read, and is left in the inbox",
        );
      }
      stop.signal.throwIfAborted();
      for (const input of inputs) listener.receive(input);
      position.advance(mail);
      if (settings.markSeen && inputs[0] && listener.admits(inputs[0].sender)) {
        await explained(client.messageFlagsAdd(String(uid), ["\\Seen"], { uid: true }));
      }
    }

    const pollSeconds = Math.min(settings.pollIntervalSeconds, MAX_POLL_SECONDS);
    while (!stop.signal.aborted) {
      hasNews = false;
      for (const uid of await explained(position.unread())) {
        await take(uid);
        listener.alive();
      }
      listener.alive();
      // The library idles meanwhile, so the server announces new mail at once. The poll is for one that does not.
      if (!hasNews) {
        await withDeadline(pollSeconds, stop.signal, (signal) => once(client, "exists", { signal })).catch(() => {});
      }
    }
  }

  return (listener, signal) => runSession(signal, (stop) => run(listener, stop));
}
