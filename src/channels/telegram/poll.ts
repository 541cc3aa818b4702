// Receives from Telegram, by long polling.
import { setTimeout as sleep } from "node:timers/promises";
import type { CallbackQuery, Update, User } from "grammy/types";
import type { Channel, Input, Listener } from "../../domain/channel.ts";
import { describeError } from "../../lib/errors.ts";
import type { Logger } from "../../lib/log.ts";
import { clip } from "../../lib/text/clip.ts";
import { apiSignal, type Call, POLL_SECONDS } from "./api.ts";
import { toEdit, toInput, toSender, toStop } from "./input.ts";
import type { Supergroups } from "./supergroups.ts";

const MAX_PAUSE_MS = 250;
const UPDATES = ["message", "edited_message", "callback_query", "stopped_message_generation"] as const;

/** We poll ourselves, because grammY's loops acknowledge an update whether or not it was stored. */
export function createListen(call: Call, supergroups: Supergroups, log: Logger): Channel["listen"] {
  /** Asking for this update tells Telegram to forget those before it. */
  let offset: number | undefined;
  /** How many polls in a row have come back empty at once. */
  let instantEmptyPolls = 0;

  function answerPress({ id, from, data = "" }: CallbackQuery, listener: Listener): void {
    const text = clip(listener.press(toSender(from), data), 200);
    call((api) => api.answerCallbackQuery(id, { text })).catch((error: unknown) =>
      log.debug({ cause: describeError(error) }, "A Telegram button press went unanswered"),
    );
  }

  function read(update: Update, me: User): Input | undefined {
    const { update_id: id, message, edited_message: edited, stopped_message_generation: stopped } = update;
    try {
      if (stopped) return toStop(stopped, id);
      return message ? toInput(message, me) : edited && toEdit(edited, id, me);
    } catch (error) {
      // It would be offered again for a day, and hold up every message behind it.
      log.error({ update: id, cause: describeError(error) }, "A Telegram message could not be read");
      return undefined;
    }
  }

  async function poll(listener: Listener, me: User, timeout: number, signal: AbortSignal): Promise<void> {
    const began = performance.now();
    const updates = await call(
      (api) => api.getUpdates({ offset, timeout, allowed_updates: UPDATES }, apiSignal(signal)),
      "poll",
    );
    // After an idle week the ids start again anywhere, and an old offset would acknowledge updates unseen.
    offset = undefined;
    for (const update of updates) {
      const { update_id: id, message, callback_query: press } = update;
      if (message?.migrate_to_chat_id) supergroups.record(message.chat.id, message.migrate_to_chat_id);
      if (message?.migrate_from_chat_id) supergroups.record(message.migrate_from_chat_id, message.chat.id);
      const input = read(update, me);
      if (input) listener.receive(input);
      if (press) answerPress(press, listener);
      offset = id + 1;
    }
    listener.alive();
    // A server that does not hold a poll open must not be asked in a tight loop.
    instantEmptyPolls =
      timeout > 0 && updates.length === 0 && performance.now() - began < MAX_PAUSE_MS ? instantEmptyPolls + 1 : 0;
    if (instantEmptyPolls > 0) await sleep(Math.min(instantEmptyPolls, MAX_PAUSE_MS), undefined, { signal });
  }

  return async (listener, signal) => {
    try {
      supergroups.attach(listener);
      const me = await call((api) => api.getMe(apiSignal(signal)));
      // The first poll does not wait, so that health is known at once.
      for (let timeout = 0; !signal.aborted; timeout = POLL_SECONDS) await poll(listener, me, timeout, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };
}
