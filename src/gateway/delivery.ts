// Sends what the outbox holds. `sender.ts` retries each single message, and `preview.ts` shows a turn before its reply.
import type { Assistant, Watcher } from "../assistant/assistant.ts";
import type { Channel, Part } from "../domain/channel.ts";
import { describeError } from "../lib/errors.ts";
import { codeSpan } from "../lib/text/backticks.ts";
import type { InboxEntry } from "../store/inbox.ts";
import {
  addToOutbox,
  chatOf,
  findPreview,
  markReported,
  nextInOutbox,
  removeFromOutbox,
  setPartsSent,
  type OutboxMessage,
} from "../store/outbox.ts";
import { createPacer } from "./pacer.ts";
import { startPreview, usesDrafts, type Preview } from "./preview.ts";
import { createSender, isRefusal, REFUSALS } from "./sender.ts";
import { reportUndelivered } from "./undelivered.ts";

/**
 * By a message's `onRefusal`. "retry-then-log" is the owner's copy of an undelivered reply. Nobody is left to tell if
 * that is refused too, so it is tried for about half a minute.
 */
const REFUSALS_BEFORE_GIVING_UP = { retry: Infinity, "retry-then-log": 8, log: REFUSALS };

/** Empties one channel's outbox: each chat in order, part by part, for as long as it takes. */
export interface Delivery {
  channel: Channel;
  /** Starts sending what the outbox holds for a chat (see `chatOf`), unless that is under way. */
  wake(chat: string): void;
  /** Shows the preview of a turn. */
  watch(entry: InboxEntry): Watcher;
  /** Resolves when no chat has anything left to send. */
  idle(): Promise<void>;
  /** Why replies are waiting, if the platform is at fault. */
  problem(): string | undefined;
}

export function openDelivery(assistant: Assistant, channel: Channel, signal: AbortSignal): Delivery {
  const { db, log } = assistant;
  const pacer = createPacer(channel.limits.perSecond, signal);
  const sender = createSender(db, log, channel, pacer, signal);
  const chats = new Map<string, Promise<void>>();
  const previews = new Map<number | undefined, Preview>();

  const record = (change: () => void): Promise<void> => db.whenWritable(() => db.transaction(change));

  async function drain(chat: string): Promise<void> {
    // `wake` is called inside the transaction that adds the message. Let that commit first.
    await Promise.resolve();
    try {
      for (let outgoing = nextInOutbox(db, chat); outgoing; outgoing = nextInOutbox(db, chat)) {
        await previews.get(outgoing.closes)?.idle();
        await (outgoing.file ? sendFile(outgoing, outgoing.file) : sendText(outgoing));
      }
    } catch (error) {
      if (!signal.aborted) log.error({ chat }, describeError(error));
    } finally {
      chats.delete(chat);
    }
  }

  /** Edits the turn's preview into the reply's first part, or else removes it. Returns whether that part is now shown. */
  async function replacePreview({ address, closes }: OutboxMessage, first: Part | undefined): Promise<boolean> {
    const preview = findPreview(db, closes);
    if (!preview) return false;
    let message = preview.message ?? (await sender.find(address, preview.nonce));
    // A preview that other messages have followed is not reused, because the answer would stand above them.
    if (
      first &&
      channel.edit &&
      !usesDrafts(channel, address) &&
      (message ? !preview.overtaken : channel.limits.nonceMs > 0)
    ) {
      const put = async (): Promise<void> => {
        // After a crash the preview's id may be unknown. A send with the same nonce returns it, or creates the message.
        message ??= await sender.send(address, first, { nonce: preview.nonce });
        await sender.edit(address, message, first);
      };
      if (!(await refusalOf(put()))) return true;
    }
    if (message) await refusalOf(sender.remove(address, message));
    return false;
  }

  async function sendText(outgoing: OutboxMessage): Promise<void> {
    const { address, nonce, id } = outgoing;
    const parts = outgoing.text.trim() ? channel.render(outgoing.text, outgoing.format) : [];
    const edited = outgoing.partsSent === 0 && (await replacePreview(outgoing, parts[0]));
    let { onRefusal } = outgoing;

    if (outgoing.partsSent >= parts.length) return record(() => removeFromOutbox(db, outgoing));
    for (const [index, part] of parts.entries()) {
      if (index < outgoing.partsSent) continue;
      const last = index === parts.length - 1;
      const options = {
        nonce: `${nonce}-${index}`,
        buttons: last ? outgoing.buttons : undefined,
        refusals: onRefusal && REFUSALS_BEFORE_GIVING_UP[onRefusal],
      };
      const refusal = index === 0 && edited ? undefined : await refusalOf(sender.send(address, part, options));
      if (refusal) log.error({ chat: chatOf(address) }, `A reply could not be delivered. ${refusal}`);
      await record(() => {
        if (refusal && !onRefusal) {
          reportUndelivered(assistant, outgoing, refusal);
          markReported(db, id);
        }
        if (last) removeFromOutbox(db, outgoing);
        else setPartsSent(db, id, index + 1);
      });
      if (refusal) onRefusal ??= "log";
    }
  }

  async function sendFile(outgoing: OutboxMessage, bytes: Uint8Array): Promise<void> {
    const { address, fileName: name = "file", nonce, byOwner } = outgoing;
    const refusal = await refusalOf(sender.sendFile(address, { name, bytes }, nonce));
    const text = `I could not send ${codeSpan(name)}, which is at ${codeSpan(outgoing.text)}. ${refusal}`;
    await record(() => {
      if (refusal) addToOutbox(db, address, { kind: "notice", text }, { byOwner });
      removeFromOutbox(db, outgoing);
    });
  }

  return {
    channel,
    problem: sender.problem,
    wake(chat) {
      if (!signal.aborted && !chats.has(chat)) chats.set(chat, drain(chat));
    },
    watch(entry) {
      const preview = startPreview(assistant, channel, pacer, entry);
      previews.set(entry.id, preview);
      return {
        show: preview.show,
        end() {
          preview.end();
          void preview.idle().then(() => previews.delete(entry.id));
        },
      };
    },
    async idle() {
      while (chats.size > 0) await Promise.all(chats.values());
    },
  };
}

/** Waits for a call. Gives the platform's reason if it refused, and nothing if the call worked. */
async function refusalOf(call: Promise<unknown>): Promise<string | undefined> {
  try {
    await call;
    return undefined;
  } catch (error) {
    if (isRefusal(error)) return error.message;
    throw error;
  }
}
