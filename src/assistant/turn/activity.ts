import { basename, dirname } from "node:path";
import type { TurnEvent } from "../../agent/loop.ts";
import { keepEnd } from "../../channels/markdown/streaming.ts";
import type { Secrets } from "../../config/secrets.ts";
import type { ToolCall } from "../../domain/messages.ts";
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
      return { text: activity.text, line: clip(oneLine(secrets.mask(describeCall(event.call))), 100) };
    case "retry":
      return { text: "", line: clip(secrets.mask(`Trying again. ${event.reason}`), 200) };
    default:
      return activity;
  }
}

export function describeCall({ name, input }: ToolCall): string {
  const given = isRecord(input) ? input : {};
  const subject = [
    given.command,
    given.path,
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
