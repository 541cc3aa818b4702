// Gets one message or file to a chat: paced, retried while the fault may pass, and with repeats marked as such.
import { setTimeout as sleep } from "node:timers/promises";
import {
  ChannelError,
  type Address,
  type Button,
  type Channel,
  type OutgoingFile,
  type Part,
} from "../domain/channel.ts";
import { backoffMs } from "../lib/backoff.ts";
import { MINUTE_MS } from "../lib/durations.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import type { Database } from "../store/database.ts";
import { chatOf, findUnconfirmed, forgetUnconfirmed, saveUnconfirmed, type UnconfirmedSend } from "../store/outbox.ts";
import type { Pacer } from "./pacer.ts";

const BACKOFF = { firstMs: 500, maxMs: 10_000 };
/** On a channel without edits, each attempt that may have arrived can be one more copy, so those become rare. */
const COPY_BACKOFF = { firstMs: 500, maxMs: 5 * MINUTE_MS };
/** A platform sometimes refuses a call that it takes a moment later, so a refusal is believed the third time. */
export const REFUSALS = 3;
/** Text is tried for ever. A file that will not go through must not silence the chat behind it. */
const MAX_FILE_FAILURES = 4;
/** Where `checkReachable` cannot tell an outage from a bad file, the file is tried for about five minutes. */
const MAX_UNCHECKED_FILE_FAILURES = 32;

/** Heads a second copy. It reads the same in every platform's markup. */
export const REPEAT_MARK = "↻ Repeat, in case it did not arrive:";

interface RetriedSend {
  nonce: string;
  buttons?: Button[];
  /** How often the platform must refuse before that is believed. */
  refusals?: number;
}

/** Each method tries for as long as it takes, and rejects only with the platform's refusal or at a shutdown. */
export interface Sender {
  /** Returns the message's id. */
  send(address: Address, part: Part, options: RetriedSend): Promise<string>;
  /** The id of the message that was sent with this nonce, if there is one and the channel can look for it. */
  find(address: Address, nonce: string): Promise<string | undefined>;
  edit(address: Address, messageId: string, part: Part): Promise<void>;
  /** On a channel that cannot remove a message, its text is replaced by "…". */
  remove(address: Address, messageId: string): Promise<void>;
  sendFile(address: Address, file: OutgoingFile, nonce: string): Promise<void>;
  /** Why messages are waiting, if the platform is at fault. */
  problem(): string | undefined;
}

export function isRefusal(error: unknown): error is ChannelError & { fault: "rejected" } {
  return error instanceof ChannelError && error.fault === "rejected";
}

export function createSender(db: Database, log: Logger, channel: Channel, pacer: Pacer, signal: AbortSignal): Sender {
  /** By chat: why its message is waiting. */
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
          const mayAddCopy = !channel.edit && error instanceof ChannelError && error.mayHaveArrived;
          const askedMs = (error instanceof ChannelError && error.retryAfterMs) || 0;
          await sleep(Math.max(askedMs, backoffMs(mayAddCopy ? COPY_BACKOFF : BACKOFF, failures++)), undefined, {
            signal,
          });
        }
      }
    } finally {
      problems.delete(chat);
    }
  }

  const paced = <T>(address: Address, call: () => Promise<T>): Promise<T> => pacer.whenFree(chatOf(address), call);

  /** Fails while the platform's answers are not getting through. Unlike a message, it leaves nothing behind. */
  async function checkReachable(address: Address): Promise<void> {
    const { typing } = channel;
    if (typing) await paced(address, () => typing(address));
  }

  const editOnce = (address: Address, messageId: string, part: Part, buttons?: Button[]): Promise<void> =>
    paced(address, async () => channel.edit?.(address, messageId, part, buttons));

  /** If the platform refuses the formatted text, the plain text is tried. */
  function withPlainFallback<T>(
    address: Address,
    part: Part,
    put: (form: Part) => Promise<T>,
    refusals?: number,
  ): Promise<T> {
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

  /** The message that an unconfirmed send made, or "unknown" where the channel cannot look or is not allowed to. */
  async function lookFor(address: Address, nonce: string, since?: number): Promise<{ id?: string } | "unknown"> {
    const { findSent } = channel;
    if (!findSent) return "unknown";
    try {
      return { id: await retry(address, () => paced(address, () => findSent(address, nonce, since))) };
    } catch (error) {
      if (isRefusal(error)) return "unknown";
      throw error;
    }
  }

  /** Stores the attempt before making it, so that after a lost answer or a kill we know that it may have arrived. */
  function recordAndSend<T>(address: Address, attempt: UnconfirmedSend, call: () => Promise<T>): Promise<T> {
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
   * only the mark is sent, until the platform confirms it, and the text is then edited into that message. On a
   * channel without edits, the marked text itself is sent until it is confirmed.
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
      await checkReachable(address);
      if (!fits) await say(REPEAT_MARK, `${nonce}m`);
    }
    if (!channel.edit) return paced(address, () => channel.send(address, fits ? marked : part, { nonce, buttons }));
    const placeholder = earlier.placeholder ?? (await say(fits ? REPEAT_MARK : "…", nonce));
    await db.whenWritable(() => saveUnconfirmed(db, address, { ...earlier, placeholder }));
    await editOnce(address, placeholder, fits ? marked : part, buttons);
    return placeholder;
  }

  return {
    problem: () => [...problems.values()][0],

    send(address, part, { nonce, buttons, refusals }) {
      async function put(form: Part): Promise<string> {
        const earlier = possibleCopy(address, nonce);
        if (earlier) {
          const found = earlier.placeholder ? "unknown" : await lookFor(address, nonce, earlier.at);
          if (found === "unknown") return repeat(address, form, earlier, buttons);
          if (found.id !== undefined) return found.id;
        }
        return recordAndSend(address, { nonce, at: Date.now() }, () => channel.send(address, form, { nonce, buttons }));
      }
      return withPlainFallback(address, part, put, refusals);
    },

    find: (address, nonce) => lookFor(address, nonce).then((found) => (found === "unknown" ? undefined : found.id)),

    edit: (address, messageId, part) => withPlainFallback(address, part, (form) => editOnce(address, messageId, form)),

    remove(address, messageId) {
      const { remove } = channel;
      return retry(address, () =>
        remove ? paced(address, () => remove(address, messageId)) : editOnce(address, messageId, { plain: "…" }),
      );
    },

    async sendFile(address, file, nonce) {
      const { sendFile, typing } = channel;
      if (!sendFile) throw new ChannelError("rejected", "This chat takes no files.");
      const maxFailures = typing ? MAX_FILE_FAILURES : MAX_UNCHECKED_FILE_FAILURES;
      let failures = 0;
      let lastFailure = "";
      const reasonToGiveUp = await retry(address, async () => {
        // While the whole platform is out of reach, the file is not to blame and uses up no attempts.
        if (failures > 0) await checkReachable(address);
        if (failures >= maxFailures) return lastFailure;
        const earlier = possibleCopy(address, nonce);
        if (earlier?.repeated) return "I tried twice and got no confirmation, so it may have arrived all the same.";
        const attempt = { nonce, at: Date.now(), ...(earlier && { repeated: true }) };
        try {
          await recordAndSend(address, attempt, () => sendFile(address, file, nonce, earlier && REPEAT_MARK));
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
