import type { Assistant, Watcher } from "../assistant/assistant.ts";
import { advance, IDLE } from "../assistant/turn/progress.ts";
import { channelSettings } from "../config/channels.ts";
import { ChannelError, type Address, type Channel, type Part } from "../domain/channel.ts";
import { describeError } from "../lib/errors.ts";
import { codeSpan } from "../lib/text/backticks.ts";
import type { InboxEntry } from "../store/inbox.ts";
import { chatOf, findPreview, newNonce, savePreview } from "../store/outbox.ts";
import type { Pacer } from "./pacer.ts";

/** A reply that is ready sooner than this is simply sent. */
const TICK_MS = 300;
/** Text that has not grown for this long is no longer streaming: the model is thinking, or writing a tool call. */
const PAUSE_MS = 5000;

export interface Preview extends Watcher {
  /** Resolves when no update is on its way, so that none can overtake the reply. */
  settled(): Promise<void>;
}

/** Where text streams as a draft, the answer is a new message. Elsewhere the preview's message is edited into it. */
export function usesDrafts(channel: Channel, address: Address): boolean {
  return channel.draft !== undefined && !address.group;
}

/**
 * Shows a turn while it runs: typing, and the latest text. Whatever cannot be shown at once is dropped, not queued.
 *
 * Telegram for Android blocks the Send button while a draft shows. So a draft is used only while text streams, and
 * anything else is shown in a message that is edited. Sending that message is also what takes the draft away.
 */
export function startPreview(
  { config, db, log, secrets }: Assistant,
  channel: Channel,
  pacer: Pacer,
  entry: InboxEntry,
): Preview {
  const { address } = entry.work.origin;
  const chat = chatOf(address);
  let streaming = channelSettings(config, channel.name).streaming ?? true;
  let mayDraft = usesDrafts(channel, address);
  let activity = IDLE;
  let shown = { activity, asDraft: false };
  let [typedAt, grewAt] = [-Infinity, -Infinity];
  let inFlight: Promise<void> | undefined;

  function type(): void {
    if (performance.now() - typedAt < channel.limits.typingMs * 0.8) return;
    const call = pacer.may(chat, 0, () => channel.typing(address));
    if (call) typedAt = performance.now();
    call?.catch((error: unknown) => log.debug({ chat }, describeError(error)));
  }

  async function showDraft(part: Part): Promise<void> {
    const preview = findPreview(db, entry.id);
    if (preview?.message) {
      await channel.remove(address, preview.message);
      savePreview(db, entry.id, address, { ...preview, message: null });
    }
    await channel.draft?.(address, entry.id, part);
  }

  async function showMessage(part: Part): Promise<void> {
    const { nonce, message } = findPreview(db, entry.id) ?? { nonce: newNonce(), message: null };
    if (message) return channel.edit(address, message, part);
    savePreview(db, entry.id, address, { nonce, message });
    // Where the answer will be a message of its own, only that one should ring.
    const sent = await channel.send(address, part, { nonce, silent: usesDrafts(channel, address) });
    // Without its id the message could never be edited or removed.
    await db.whenWritable(() => savePreview(db, entry.id, address, { nonce, message: sent }));
  }

  function update(): void {
    const asDraft = mayDraft && !activity.line && performance.now() - grewAt < PAUSE_MS;
    if (!streaming || inFlight || (activity === shown.activity && asDraft === shown.asDraft)) return;
    const markdown = `${activity.text}\n\n${activity.line && `⏳ ${codeSpan(activity.line)}`}`.trim();
    if (!markdown) return;
    const gapMs = channel.limits.updateMs[address.group ? "group" : "direct"];
    inFlight = pacer
      .may(chat, gapMs, async () => {
        const next = { activity, asDraft };
        const part = channel.render(markdown).at(-1);
        if (part) await (asDraft ? showDraft(part) : showMessage(part));
        shown = next;
      })
      ?.catch((error: unknown) => {
        log.debug({ chat }, describeError(error));
        if (error instanceof ChannelError && error.fault === "limited") return;
        // An older Bot API server has no drafts.
        if (asDraft) mayDraft = false;
        // After a lost answer there may be a message that we do not know of, and a second try would add another.
        else streaming = false;
      })
      .finally(() => (inFlight = undefined));
  }

  type();
  const timer = setInterval(() => {
    type();
    update();
  }, TICK_MS);
  return {
    show(event) {
      if (event.type === "text") grewAt = performance.now();
      activity = advance(activity, event, secrets);
    },
    end: () => clearInterval(timer),
    settled: async () => inFlight,
  };
}
