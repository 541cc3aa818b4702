import { setTimeout as sleep } from "node:timers/promises";
import {
  ChannelError,
  type Address,
  type Button,
  type Channel,
  type OutgoingFile,
  type Part,
} from "../domain/channel.ts";
// Gets one message or file to a chat: paced, retried while the fault may pass, and shown at most twice.
import { backoffMs } from "../lib/backoff.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import type { Database } from "../store/database.ts";
import { chatOf, findUnconfirmed, forgetUnconfirmed, saveUnconfirmed, type UnconfirmedSend } from "../store/outbox.ts";
import type { Pacer } from "./pacer.ts";

const MAX_BACKOFF_MS = 10_000;
/** A platform sometimes refuses a call that it takes a moment later, so a refusal is believed the third time. */
export const REFUSALS = 3;
/** Text is tried for ever. A file that will not go through must not silence the chat behind it. */
const MAX_FILE_FAILURES = 4;

/** Heads a second copy. It reads the same in every platform's markup. */
export const REPEAT_MARK = "↻ Repeat, in case it did not arrive:";

interface SendOptions {
  nonce: string;
  buttons?: Button[];
  /** How often the platform must refuse before that is believed. */
  refusals?: number;
}

/** Each method tries for as long as it takes, and rejects only with the platform's refusal or at a shutdown. */
export interface Sender {
  /** Returns the message's id. */
  send(address: Address, part: Part, options: SendOptions): Promise<string>;
  edit(address: Address, messageId: string, part: Part): Promise<void>;
  remove(address: Address, messageId: string): Promise<void>;
  sendFile(address: Address, file: OutgoingFile, nonce: string): Promise<void>;
  /** Why messages are waiting, if the platform is at fault. */
  problem(): string | undefined;
}

export function isRefusal(error: unknown): error is ChannelError & { fault: "rejected" } {
  return error instanceof ChannelError && error.fault === "rejected";
}

export function createSender(db: Database, log: Logger, channel: Channel, pacer: Pacer, signal: AbortSignal): Sender {
  const problems = new Map<string, string>();

  async function retry<T>(address: Address, attempt: () => Promise<T>, refusals = REFUSALS): Promise<T> {
    const chat = chatOf(address);
    try {
      for (let failures = 0; ;) {
        try {
          return await attempt();
        } catch (error) {
          signal.throwIfAborted();
          // After a 429 the pacer does the waiting.
          if (error instanceof ChannelError && error.fault === "limited") continue;
          if (isRefusal(error) && --refusals <= 0) throw error;
          if (error instanceof ChannelError && !isRefusal(error)) problems.set(chat, error.message);
          else problems.delete(chat);
          if (failures === 0) log.warn({ chat }, `A reply is waiting to be sent. ${describeError(error)}`);
          await sleep(backoffMs({ firstMs: 500, maxMs: MAX_BACKOFF_MS }, failures++), undefined, { signal });
        }
      }
    } finally {
      problems.delete(chat);
    }
  }

  const paced = <T>(address: Address, call: () => Promise<T>): Promise<T> => pacer.must(chatOf(address), call);

  /** Fails while the platform's answers are not getting through. Unlike a message, it leaves nothing behind. */
  const probe = (address: Address): Promise<void> => paced(address, () => channel.typing(address));

  /** When the platform refuses the markup, the words still go. */
  function inAnyForm<T>(address: Address, part: Part, put: (form: Part) => Promise<T>, refusals?: number): Promise<T> {
    const plain = (): Promise<T> => retry(address, () => put({ plain: part.plain }), refusals);
    if (part.formatted === undefined) return plain();
    return retry(address, () => put(part), 1).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
      return plain();
    });
  }

  /** An earlier attempt that may have arrived, and that the platform would not recognise if it were made again. */
  function possibleCopy(address: Address, nonce: string): UnconfirmedSend | undefined {
    const earlier = findUnconfirmed(db, address, nonce);
    const age = earlier ? Date.now() - earlier.at : 0;
    return age >= 0 && age < channel.limits.nonceMs ? undefined : earlier;
  }

  /** Makes a call that posts something. It is on record first, so that a lost answer or a kill leaves a trace. */
  function post<T>(address: Address, attempt: UnconfirmedSend, call: () => Promise<T>): Promise<T> {
    return paced(address, async () => {
      const earlier = findUnconfirmed(db, address, attempt.nonce);
      await db.whenWritable(() => saveUnconfirmed(db, address, { ...attempt, ...earlier }));
      try {
        return await call();
      } catch (error) {
        if (error instanceof ChannelError && !error.mayHaveArrived) {
          await db.whenWritable(() =>
            earlier ? saveUnconfirmed(db, address, earlier) : forgetUnconfirmed(db, address),
          );
        }
        throw error;
      }
    });
  }

  /**
   * Sends the one further copy of a text. A send that gets no answer cannot be repeated safely, but an edit can. So
   * only the mark is sent, until the platform confirms it, and the text is then edited into that message.
   */
  async function repeat(address: Address, part: Part, earlier: UnconfirmedSend, buttons?: Button[]): Promise<string> {
    const { nonce } = earlier;
    const marked = {
      plain: `${REPEAT_MARK}\n${part.plain}`,
      formatted: part.formatted && `${REPEAT_MARK}\n${part.formatted}`,
    };
    const fits = (marked.formatted ?? marked.plain).length <= channel.limits.textLength;
    const say = (plain: string, key: string): Promise<string> =>
      paced(address, () => channel.send(address, { plain }, { nonce: key }));
    if (earlier.placeholder === undefined) {
      await probe(address);
      if (!fits) await say(REPEAT_MARK, `${nonce}m`);
    }
    const placeholder = earlier.placeholder ?? (await say(fits ? REPEAT_MARK : "…", nonce));
    await db.whenWritable(() => saveUnconfirmed(db, address, { ...earlier, placeholder }));
    await paced(address, () => channel.edit(address, placeholder, fits ? marked : part, buttons));
    return placeholder;
  }

  return {
    problem: () => [...problems.values()][0],

    send(address, part, { nonce, buttons, refusals }) {
      async function put(form: Part): Promise<string> {
        const earlier = possibleCopy(address, nonce);
        if (earlier) return repeat(address, form, earlier, buttons);
        return post(address, { nonce, at: Date.now() }, () => channel.send(address, form, { nonce, buttons }));
      }
      return inAnyForm(address, part, put, refusals);
    },

    edit: (address, messageId, part) =>
      inAnyForm(address, part, (form) => paced(address, () => channel.edit(address, messageId, form))),

    remove: (address, messageId) => retry(address, () => paced(address, () => channel.remove(address, messageId))),

    async sendFile(address, file, nonce) {
      let failures = 0;
      let lastFailure = "";
      const reasonToGiveUp = await retry(address, async () => {
        // While the whole platform is out of reach, the file is not to blame and uses up no attempts.
        if (failures > 0) await probe(address);
        if (failures >= MAX_FILE_FAILURES) return lastFailure;
        const earlier = possibleCopy(address, nonce);
        if (earlier?.repeated) return "I tried twice and got no confirmation, so it may have arrived all the same.";
        const attempt = { nonce, at: Date.now(), ...(earlier && { repeated: true }) };
        try {
          await post(address, attempt, () => channel.sendFile(address, file, nonce, earlier && REPEAT_MARK));
          return undefined;
        } catch (error) {
          if (error instanceof ChannelError && error.fault === "transient") failures++;
          lastFailure = describeError(error);
          throw error;
        }
      });
      if (reasonToGiveUp) throw new ChannelError("rejected", reasonToGiveUp);
    },
  };
}
