// Builds the cards in which replies are shown, streams into them, and replaces their content.
import type { Button, Part } from "../../domain/channel.ts";
import { HOUR_MS, MINUTE_MS } from "../../lib/durations.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { beforePosting, ignoreRefusal } from "../faults.ts";
import type { Call } from "./api.ts";
import { withoutTags } from "./markdown.ts";

const ELEMENT = "reply";
/** Feishu closes a stream after ten minutes, and may then drop its updates without a word. */
const STREAM_MS = 9 * MINUTE_MS;
const SEQUENCE_START = Date.UTC(2026, 0);

/** As JSON, which is how every route takes it. */
export function cardOf({ formatted, plain }: Part, buttons: Button[] = [], streams = false): string {
  const text =
    formatted === undefined
      ? { tag: "div", text: { tag: "plain_text", content: plain } }
      : { tag: "markdown", content: formatted };
  const actions = buttons.map(({ label, data }) => ({
    tag: "button",
    text: { tag: "plain_text", content: clip(label, 100) },
    behaviors: [{ type: "callback", value: { data } }],
  }));
  // The summary is what notifications and the list of chats show.
  const summary = { content: withoutTags(clip(oneLine(plain), 100)) };
  const config = { update_multi: true, streaming_mode: streams, summary };
  return JSON.stringify({ schema: "2.0", config, body: { elements: [{ ...text, element_id: ELEMENT }, ...actions] } });
}

/** A message that shows a card. With `card`, that is one which CardKit keeps. */
export interface CardMessage {
  message: string;
  card?: string;
}

export interface Cards {
  /** Makes a card that can stream, and returns its id. Undefined if the app has no permission for that. */
  create(part: Part): Promise<string | undefined>;
  stream(target: CardMessage, part: Part): Promise<void>;
  /** Ends the card's stream, and sets all of its content. That works also after Feishu has closed the stream. */
  replace(target: CardMessage, part: Part, buttons?: Button[]): Promise<void>;
}

export function openCards(call: Call): Cards {
  /** By card. An entry is dropped an hour after its last use. */
  const states = new Map<string, { sequence: number; usedAt: number; streamsUntil: number }>();

  /** Each change of a card needs a higher number than the last, also after a restart. So it follows the clock. */
  function nextSequence(card: string): number {
    const now = performance.now();
    for (const [id, { usedAt }] of states) if (now - usedAt > HOUR_MS) states.delete(id);
    const { sequence: last = 0, streamsUntil = 0 } = states.get(card) ?? {};
    const sequence = Math.max(last + 1, Math.floor((Date.now() - SEQUENCE_START) / 500));
    states.set(card, { sequence, usedAt: now, streamsUntil });
    return sequence;
  }

  const change = (method: "PUT" | "PATCH", card: string, route: string, body: object): Promise<object | undefined> =>
    call(method, `cardkit/v1/cards/${card}${route}`, { ...body, sequence: nextSequence(card) });

  /** A kill can lose the id of the card that a message shows. */
  async function cardIn(message: string): Promise<string | undefined> {
    const found = call<{ card_id: string }>("POST", "cardkit/v1/cards/id_convert", { message_id: message });
    return (await found.catch(ignoreRefusal))?.card_id;
  }

  async function replace(target: CardMessage, part: Part, buttons?: Button[]): Promise<void> {
    const data = cardOf(part, buttons);
    const card = target.card ?? (await cardIn(target.message));
    if (!card) return call("PATCH", `im/v1/messages/${target.message}`, { content: data });
    if (states.get(card)?.streamsUntil !== -Infinity) {
      const settings = JSON.stringify({ config: { streaming_mode: false } });
      await change("PATCH", card, "/settings", { settings }).catch(ignoreRefusal);
      Object.assign(states.get(card) ?? {}, { streamsUntil: -Infinity });
    }
    await change("PUT", card, "", { card: { type: "card_json", data } });
  }

  return {
    async create(part) {
      const body = { type: "card_json", data: cardOf(part, [], true) };
      const made = await beforePosting(call<{ card_id: string }>("POST", "cardkit/v1/cards", body)).catch(
        ignoreRefusal,
      );
      const now = performance.now();
      if (made) states.set(made.card_id, { sequence: 0, usedAt: now, streamsUntil: now + STREAM_MS });
      return made?.card_id;
    },

    async stream(target, part) {
      const { card = "" } = target;
      if (performance.now() < (states.get(card)?.streamsUntil ?? 0)) {
        const update = change("PUT", card, `/elements/${ELEMENT}/content`, { content: part.formatted });
        // A stream is also closed when it has been idle for a while.
        if (await update.then(() => true, ignoreRefusal)) return;
      }
      await replace(target, part);
    },

    replace,
  };
}
