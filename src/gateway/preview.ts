import { ChannelError, type Channel, type Part } from "../channels/channel.ts";
import { advance, IDLE } from "../chat/activity.ts";
import type { Assistant, Watcher } from "../chat/assistant.ts";
import { describeError } from "../errors.ts";
import type { Entry } from "../store/inbox.ts";
import { chatOf, findPreview, newNonce, savePreview } from "../store/outbox.ts";
import type { Pacer } from "./pacer.ts";

/** A reply that is ready sooner than this is simply sent. */
const TICK_MS = 300;
/** A draft vanishes after 30 s. */
const DRAFT_REFRESH_MS = 20_000;

export interface Preview extends Watcher {
  /** Resolves when no update is on its way, so that none can overtake the reply. */
  settled(): Promise<void>;
}

/** Shows a turn while it runs: typing, and the latest text. Whatever cannot be shown at once is dropped, not queued. */
export function startPreview(
  { config, db, log, secrets }: Assistant,
  channel: Channel,
  pacer: Pacer,
  entry: Entry,
): Preview {
  const { address } = entry.work.origin;
  const chat = chatOf(address);
  let streaming = config.channels[channel.name].streaming;
  let [activity, shown] = [IDLE, IDLE];
  let [typedAt, shownAt] = [-Infinity, 0];
  let inFlight: Promise<void> | undefined;

  function type(): void {
    if (performance.now() - typedAt < channel.limits.typingMs * 0.8) return;
    const call = pacer.may(chat, 0, () => channel.typing(address));
    if (call) typedAt = performance.now();
    call?.catch((error: unknown) => log.debug({ chat }, describeError(error)));
  }

  async function show(part: Part): Promise<void> {
    if (channel.draft && !address.group) return channel.draft(address, entry.id, part);
    const { nonce, message } = findPreview(db, entry.id) ?? { nonce: newNonce(), message: null };
    if (message) return channel.edit(address, message, part);
    savePreview(db, entry.id, address, { nonce, message });
    savePreview(db, entry.id, address, { nonce, message: await channel.send(address, part, { nonce }) });
  }

  function update(): void {
    const expiring =
      channel.draft && !address.group && shown !== IDLE && performance.now() - shownAt > DRAFT_REFRESH_MS;
    if (!streaming || inFlight || (activity === shown && !expiring)) return;
    const line = activity.line && `⏳ \`${activity.line.replaceAll("`", "'")}\``;
    const markdown = `${activity.text}\n\n${line}`.trim();
    if (!markdown) return;
    const gapMs = channel.limits.updateMs[address.group ? "group" : "direct"];
    inFlight = pacer
      .may(chat, gapMs, async () => {
        [shown, shownAt] = [activity, performance.now()];
        const part = channel.render(markdown).at(-1);
        if (part) await show(part);
      })
      ?.catch((error: unknown) => {
        // After a lost answer there may be a message that we do not know of, and a second try would add another.
        if (!(error instanceof ChannelError && error.fault === "limited")) streaming = false;
        log.debug({ chat }, describeError(error));
      })
      .finally(() => (inFlight = undefined));
  }

  type();
  const timer = setInterval(() => {
    type();
    update();
  }, TICK_MS);
  return {
    show: (event) => void (activity = advance(activity, event, secrets)),
    end: () => clearInterval(timer),
    settled: async () => inFlight,
  };
}
