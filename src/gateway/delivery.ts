import type { Assistant, Watcher } from "../assistant/assistant.ts";
import type { Channel, Part } from "../domain/channel.ts";
import { describeError } from "../lib/errors.ts";
import { codeSpan } from "../lib/text/backticks.ts";
import type { Entry } from "../store/inbox.ts";
import {
  addLetter,
  chatOf,
  findPreview,
  markReported,
  nextLetter,
  removeLetter,
  setPartsSent,
  type Letter,
} from "../store/outbox.ts";
import { createPacer } from "./pacer.ts";
import { startPreview, usesDrafts, type Preview } from "./preview.ts";
import { createSender, isRefusal, REFUSALS } from "./sender.ts";
import { reportUndelivered } from "./undelivered.ts";

/** Nobody is left to tell if the owner's chat refuses the copy of an undelivered reply, so it gets about half a minute. */
const REFUSALS_BEFORE_GIVING_UP = { retry: Infinity, "retry-then-log": 8, log: REFUSALS };

/** Empties one channel's outbox: each chat in order, part by part, for as long as it takes. */
export interface Delivery {
  channel: Channel;
  wake(chat: string): void;
  watch(entry: Entry): Watcher;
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
    // The transaction that posted the letter ends first.
    await Promise.resolve();
    try {
      for (let letter = nextLetter(db, chat); letter; letter = nextLetter(db, chat)) {
        await previews.get(letter.closes)?.settled();
        await (letter.file ? sendFile(letter, letter.file) : sendText(letter));
      }
    } catch (error) {
      if (!signal.aborted) log.error({ chat }, describeError(error));
    } finally {
      chats.delete(chat);
    }
  }

  /** The preview becomes the reply's first part, or else goes. Returns whether that part is now shown. */
  async function replacePreview({ address, closes }: Letter, first: Part | undefined): Promise<boolean> {
    const preview = findPreview(db, closes);
    if (!preview) return false;
    let { message } = preview;
    // Edited into a preview that other messages have followed, the answer would stand above them.
    if (first && !usesDrafts(channel, address) && (message ? !preview.overtaken : channel.limits.nonceMs > 0)) {
      const put = async (): Promise<void> => {
        // If a crash hid whether the preview arrived, a send with its nonce finds it where the platform can.
        message ??= await sender.send(address, first, { nonce: preview.nonce });
        await sender.edit(address, message, first);
      };
      if (!(await refusalOf(put()))) return true;
    }
    if (message) await refusalOf(sender.remove(address, message));
    return false;
  }

  async function sendText(letter: Letter): Promise<void> {
    const { address, nonce, id } = letter;
    const parts = letter.text.trim() ? channel.render(letter.text, letter.format) : [];
    const edited = letter.partsSent === 0 && (await replacePreview(letter, parts[0]));
    let { onRefusal } = letter;

    if (letter.partsSent >= parts.length) return record(() => removeLetter(db, letter));
    for (const [index, part] of parts.entries()) {
      if (index < letter.partsSent) continue;
      const last = index === parts.length - 1;
      const options = {
        nonce: `${nonce}-${index}`,
        buttons: last ? letter.buttons : undefined,
        refusals: onRefusal && REFUSALS_BEFORE_GIVING_UP[onRefusal],
      };
      const refusal = index === 0 && edited ? undefined : await refusalOf(sender.send(address, part, options));
      if (refusal) log.error({ chat: chatOf(address) }, `A reply could not be delivered. ${refusal}`);
      await record(() => {
        if (refusal && !onRefusal) {
          reportUndelivered(assistant, letter, refusal);
          markReported(db, id);
        }
        if (last) removeLetter(db, letter);
        else setPartsSent(db, id, index + 1);
      });
      if (refusal) onRefusal ??= "log";
    }
  }

  async function sendFile(letter: Letter, bytes: Uint8Array): Promise<void> {
    const { address, fileName: name = "file", nonce, byOwner } = letter;
    const refusal = await refusalOf(sender.sendFile(address, { name, bytes }, nonce));
    const text = `I could not send ${codeSpan(name)}, which is at ${codeSpan(letter.text)}. ${refusal}`;
    await record(() => {
      if (refusal) addLetter(db, address, { kind: "notice", text }, { byOwner });
      removeLetter(db, letter);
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
          void preview.settled().then(() => previews.delete(entry.id));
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
