// What the user sees while a turn runs: its streamed text, what it is doing, and why it is slow.
import { basename, dirname } from "node:path";
import type { TurnEvent } from "../../agent/loop.ts";
import { keepEnd } from "../../channels/markdown/streaming.ts";
import type { Secrets } from "../../config/secrets.ts";
import type { ToolCall } from "../../domain/messages.ts";
import type { Model } from "../../domain/model.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { isRecord } from "../../lib/text/keys.ts";

/** What a turn looks like while it runs: the end of its present step's text, and one line on what it is doing. */
export interface Activity {
  text: string;
  line: string;
}

/** As much as the longest message of any platform. */
const KEPT_TEXT = 4096;

export const IDLE: Activity = { text: "", line: "" };

export function advance(activity: Activity, event: TurnEvent, secrets: Secrets): Activity {
  switch (event.type) {
    case "text":
      return { text: keepEnd((activity.line ? "" : activity.text) + event.delta, KEPT_TEXT), line: "" };
    case "call":
      return { text: activity.text, line: callInOneLine(event.call, secrets.mask, 100) };
    case "retry":
      return { text: "", line: clip(secrets.mask(`Trying again. ${event.reason}`), 200) };
    default:
      return activity;
  }
}

/** Masking comes before cutting, since half a secret would not be recognised. */
export function callInOneLine(call: ToolCall, mask: (text: string) => string, maxChars: number): string {
  return clip(oneLine(mask(describeCall(call))), maxChars);
}

export function describeCall({ name, input }: Pick<ToolCall, "name" | "input">): string {
  const given = isRecord(input) ? input : {};
  const subject = [
    given.command,
    given.path ?? given.file_path,
    given.url,
    given.query,
    given.tool,
    given.name,
    given.label,
    given.action,
  ].find((value) => typeof value === "string");
  if (name === "skill" && given.action === "get") return `skill: ${String(given.name)}`;
  if (name === "read_file" && subject && /\/skill\.md$/i.test(subject)) return `skill: ${basename(dirname(subject))}`;
  return subject ? `${name}: ${subject}` : name;
}

const SILENCE_MS = 60_000;

const TROUBLE_MS = 15_000;

/** Tells the user, once a turn, why they are still waiting: the model has not begun, or keeps failing. */
export function withSlowNotice(model: Model, notify: (text: string) => void, { offersStop = true } = {}): Model {
  let told = false;
  const tell = (text: string): void => {
    if (!told) notify(text);
    told = true;
  };
  return {
    ...model,
    async complete(request, emit) {
      const started = Date.now();
      const silence = setTimeout(
        () => tell(`The model is slow to answer. I am still waiting${offersStop ? "; /stop gives up" : ""}.`),
        SILENCE_MS,
      );
      try {
        return await model.complete(request, (event) => {
          if (event.type === "text") clearTimeout(silence);
          if (event.type === "retry" && Date.now() + event.waitMs - started >= TROUBLE_MS) {
            tell(`${event.reason} I am still trying.`);
          }
          emit(event);
        });
      } finally {
        clearTimeout(silence);
      }
    },
  };
}

/** Passes events on with the streamed text masked. What could be the start of a secret waits for what follows it. */
export function maskedEvents(secrets: Secrets, show: (event: TurnEvent) => void): (event: TurnEvent) => void {
  let held = "";
  return (event) => {
    if (event.type === "retry") held = "";
    if (event.type === "text" || event.type === "message") {
      const text = held + (event.type === "text" ? event.delta : "");
      const ready = event.type === "text" ? secrets.maskableLength(text) : text.length;
      held = text.slice(ready);
      if (ready > 0) show({ type: "text", delta: secrets.mask(text.slice(0, ready)) });
    }
    if (event.type !== "text") show(event);
  };
}
