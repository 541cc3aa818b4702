// Shows a reply in its chat while it is still being written.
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
const DEFAULT_UPDATE_MS = 3000;

export interface Preview extends Watcher {
  /** Resolves when no update is on its way, so that none can overtake the reply. */
  idle(): Promise<void>;
}

/** Where text streams as a draft, the answer is a new message. Elsewhere the preview's message is edited into it. */
export function usesDrafts(channel: Channel, address: Address): boolean {
  return channel.draft !== undefined && !address.group;
}

/**
 * Shows a turn while it runs, as far as the channel can: a typing sign, and the latest text. An update that cannot be
 * sent at once is dropped, not queued.
 *
 * Some apps block the Send button while a draft shows. So a draft is used only while text streams, and anything else is
 * shown in a message that is edited. Sending that message also takes the draft away.
 */
export function startPreview(assistant: Assistant, channel: Channel, pacer: Pacer, entry: InboxEntry): Preview {
  const { db, log } = assistant;
  const { edit, stream = edit, remove, typing, markWorking, limits } = channel;
  const { address } = entry.work.origin;
  const chat = chatOf(address);
  let streaming = channelSettings(assistant.config, channel.name).streaming ?? true;
  let mayDraft = usesDrafts(channel, address);
  let activity = IDLE;
  let shown = { activity, asDraft: false };
  let [typedAt, grewAt] = [-Infinity, -Infinity];
  let inFlight: Promise<void> | undefined;
  let mark: Promise<(() => Promise<void>) | void> | undefined;

  const logFailure = (error: unknown): void => log.debug({ chat }, describeError(error));

  function showMark(): void {
    const { work } = entry;
    if (!markWorking || work.kind !== "message") return;
    mark ??= pacer.ifFree(chat, 0, () => markWorking(work.input))?.catch(logFailure);
  }

  function showTyping(): void {
    // The sign is renewed shortly before it runs out.
    if (!typing || performance.now() - typedAt < (limits.typingMs ?? Infinity) * 0.8) return;
    const call = pacer.ifFree(chat, 0, () => typing(address));
    if (call) typedAt = performance.now();
    call?.catch(logFailure);
  }

  async function showDraft(part: Part): Promise<void> {
    const preview = findPreview(db, entry.id);
    if (preview?.message && remove) {
      await remove(address, preview.message);
      savePreview(db, entry.id, address, { ...preview, message: null });
    }
    await channel.draft?.(address, entry.id, part);
  }

  async function showMessage(part: Part): Promise<void> {
    const earlier = findPreview(db, entry.id);
    if (earlier?.message) return stream?.(address, earlier.message, part);
    const nonce = earlier?.nonce ?? newNonce();
    const found = earlier && (await channel.findSent?.(address, nonce));
    savePreview(db, entry.id, address, { nonce, message: found ?? null });
    if (found) return stream?.(address, found, part);
    // Where the answer will be a message of its own, only that one should make a sound.
    const sent = await channel.send(address, part, { nonce, silent: usesDrafts(channel, address), streams: !earlier });
    // Without its id the message could never be edited or removed.
    await db.whenWritable(() => savePreview(db, entry.id, address, { nonce, message: sent }));
  }

  function update(): void {
    const isTextGrowing = !activity.line && performance.now() - grewAt < PAUSE_MS;
    const asDraft = mayDraft && (isTextGrowing || !edit);
    if (!asDraft && !edit) return;
    if (!streaming || inFlight || (activity === shown.activity && asDraft === shown.asDraft)) return;
    const markdown = `${activity.text}\n\n${activity.line && `⏳ ${codeSpan(activity.line)}`}`.trim();
    if (!markdown) return;
    const gapMs = limits.updateMs?.[address.group ? "group" : "direct"] ?? DEFAULT_UPDATE_MS;
    inFlight = pacer
      .ifFree(chat, gapMs, async () => {
        const next = { activity, asDraft };
        const part = channel.render(markdown).at(-1);
        if (part) await (asDraft ? showDraft(part) : showMessage(part));
        shown = next;
      })
      ?.catch((error: unknown) => {
        logFailure(error);
        if (error instanceof ChannelError && error.fault === "limited") return;
        // The platform's server may be too old to have drafts.
        if (asDraft) mayDraft = false;
        // If the platform's answer was lost, the message may exist without our knowing its id. Do not add another.
        else streaming = false;
      })
      .finally(() => (inFlight = undefined));
  }

  showTyping();
  // A turn that a restart interrupted may have left its mark, which only this can take off.
  if (entry.turn !== undefined) showMark();
  const timer = setInterval(() => {
    showTyping();
    update();
    showMark();
  }, TICK_MS);
  return {
    show(event) {
      if (event.type === "text") grewAt = performance.now();
      activity = advance(activity, event, assistant.secrets);
    },
    end() {
      clearInterval(timer);
      mark?.then((unmark) => unmark?.()).catch(logFailure);
      mark = undefined;
    },
    idle: async () => inFlight,
  };
}
