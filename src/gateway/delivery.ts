import { setTimeout as sleep } from "node:timers/promises";
import { ChannelError, type Channel, type Part } from "../channels/channel.ts";
import type { Assistant, Watcher } from "../chat/assistant.ts";
import { describeError } from "../errors.ts";
import type { Entry } from "../store/inbox.ts";
import {
  addLetter,
  chatOf,
  findPreview,
  nextLetter,
  removeLetter,
  setPartsSent,
  type Letter,
} from "../store/outbox.ts";
import { createPacer } from "./pacer.ts";
import { startPreview, type Preview } from "./preview.ts";

const MAX_BACKOFF_MS = 60_000;
/** Text is tried for ever. A file that will not go through must not silence the chat behind it. */
const MAX_FILE_RETRIES = 3;

/** Empties one channel's outbox: each chat in order, part by part, for as long as it takes. */
export interface Delivery {
  channel: Channel;
  wake(chat: string): void;
  watch(entry: Entry): Watcher;
  idle(): Promise<void>;
}

export function openDelivery(assistant: Assistant, channel: Channel, signal: AbortSignal): Delivery {
  const { db, log } = assistant;
  const pacer = createPacer(channel.limits.perSecond, signal);
  const chats = new Map<string, Promise<void>>();
  const previews = new Map<number | undefined, Preview>();

  async function drain(chat: string): Promise<void> {
    // The transaction that posted the letter ends first.
    await Promise.resolve();
    try {
      for (let letter = nextLetter(db, chat); letter; letter = nextLetter(db, chat)) {
        await previews.get(letter.closes)?.settled();
        await (letter.file ? sendFile(letter, letter.file) : sendText(letter));
        await persist(chat, async () => removeLetter(db, letter));
      }
    } catch (error) {
      if (!signal.aborted) log.error({ chat }, describeError(error));
    } finally {
      chats.delete(chat);
    }
  }

  /** Tries until it works. Returns the error when the platform will never take it. */
  async function persist(
    chat: string,
    attempt: () => Promise<unknown>,
    maxFailures = Infinity,
  ): Promise<ChannelError | undefined> {
    for (let failures = 0; ;) {
      try {
        await attempt();
        return undefined;
      } catch (error) {
        signal.throwIfAborted();
        const fault = error instanceof ChannelError ? error.fault : "transient";
        if (error instanceof ChannelError && fault === "rejected") return error;
        if (failures >= maxFailures) return new ChannelError("rejected", describeError(error));
        // After a 429 the pacer does the waiting.
        if (fault === "limited") continue;
        if (failures === 0) log.warn({ chat }, `A reply is waiting to be sent. ${describeError(error)}`);
        const backoff = Math.min(500 * 2 ** failures++, MAX_BACKOFF_MS);
        await sleep(fault === "setup" ? 10 * MAX_BACKOFF_MS : backoff, undefined, { signal });
      }
    }
  }

  function call(
    { address }: Letter,
    request: () => Promise<unknown>,
    maxFailures?: number,
  ): Promise<ChannelError | undefined> {
    return persist(chatOf(address), () => pacer.must(chatOf(address), request), maxFailures);
  }

  /** When the platform rejects the markup, the words still go. */
  async function inAnyForm(
    letter: Letter,
    part: Part,
    put: (form: Part) => Promise<unknown>,
  ): Promise<ChannelError | undefined> {
    const rejection = await call(letter, () => put(part));
    return rejection && part.formatted !== undefined ? call(letter, () => put({ plain: part.plain })) : rejection;
  }

  /** The preview becomes the reply's first part, or else goes. Returns whether that part is now shown. */
  async function replacePreview(letter: Letter, first: Part | undefined): Promise<boolean> {
    const { address } = letter;
    const preview = findPreview(db, letter.closes);
    if (!preview) return false;
    let { message } = preview;
    const put = async (form: Part): Promise<void> => {
      // If a crash hid whether the preview arrived, a send with its nonce finds it where the platform can.
      message ??= await channel.send(address, form, { nonce: preview.nonce });
      await channel.edit(address, message, form);
    };
    // Edited into a preview that other messages have followed, the answer would stand above them.
    if (first && !(preview.overtaken && message) && !(await inAnyForm(letter, first, put))) return true;
    const stale = message;
    if (stale) await call(letter, () => channel.remove(address, stale));
    return false;
  }

  async function sendText(letter: Letter): Promise<void> {
    const { address, nonce } = letter;
    const parts = letter.text.trim() ? channel.render(letter.text) : [];
    const edited = letter.partsSent === 0 && (await replacePreview(letter, parts[0]));

    for (const [index, part] of parts.entries()) {
      if (index < letter.partsSent) continue;
      const last = index === parts.length - 1;
      const options = { nonce: `${nonce}-${index}`, buttons: last ? letter.buttons : undefined };
      const rejection =
        index === 0 && edited
          ? undefined
          : await inAnyForm(letter, part, (form) => channel.send(address, form, options));
      if (rejection) log.error({ chat: chatOf(address) }, `A reply could not be delivered. ${rejection.message}`);
      if (!last) await persist(chatOf(address), async () => setPartsSent(db, letter.id, index + 1));
    }
  }

  async function sendFile(letter: Letter, bytes: Uint8Array): Promise<void> {
    const { address, fileName: name = "file", nonce } = letter;
    const rejection = await call(letter, () => channel.sendFile(address, { name, bytes }, nonce), MAX_FILE_RETRIES);
    if (rejection) {
      addLetter(db, address, {
        kind: "notice",
        text: `I could not send \`${name}\`, which is at \`${letter.text}\`. ${rejection.message}`,
      });
    }
  }

  return {
    channel,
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
