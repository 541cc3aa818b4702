import { note, text, type Content, type Text } from "../agent/messages.ts";
import type { Input } from "../channels/channel.ts";
import type { Work } from "../chat/work.ts";
import type { Skill } from "../skills/skill.ts";
import { skillLine } from "../skills/summary.ts";
import { clip, clipMiddle, oneLine } from "../text/clip.ts";
import { fill } from "../text/fill.ts";
import { fullTime } from "../text/time.ts";
import heartbeat from "./heartbeat.md";
import job from "./job.md";
import memory from "./memory.md";
import report from "./report.md";
import task from "./task.md";

const MAX_QUOTE = 4000;
const MAX_SUGGESTED_DESCRIPTION = 400;
const BRIEFINGS = { job, heartbeat, task, report, memory };

/** Words of nanobot's own. What they quote cannot close the tag, and nobody else can open one. */
export function aside(words: string): Text {
  return note(`<note>${disarmed(words)}</note>`);
}

export function disarmed(words: string): string {
  return words.replace(/<(\/?note>)/gi, "‹$1");
}

export function wordsOf(work: Work): string {
  return work.kind === "message" ? work.input.text : work.kind === "command" ? work.args : work.text;
}

/** The time and the sender stand here, and not in the system prompt, which must stay the same. */
export function situation(work: Work, at: number, timezone: string | undefined): Text {
  const { address, sender, byOwner, audience } = work.origin;
  const lines = [
    `${fullTime(at)}${timezone ? ` (${timezone})` : ""}, ${address.channel === "cli" ? "terminal" : address.channel}`,
  ];
  if (work.kind === "message") {
    const who = `${JSON.stringify(clip(oneLine(sender.name), 64))} (${byOwner ? "the owner" : "a guest"}, id ${sender.id})`;
    if (address.channel !== "cli" || audience !== "private") lines.push(`From ${who}`);
    lines.push(...provenance(work.input));
  } else if (work.kind !== "command" && work.kind !== "note") {
    lines.push(fill(BRIEFINGS[work.kind], { label: work.kind === "job" ? work.label : "" }));
  }
  return aside(lines.join("\n"));
}

function provenance({ quoted, forwardedFrom }: Input): string[] {
  return [
    ...(forwardedFrom ? [`The message is forwarded from ${JSON.stringify(forwardedFrom)}: its words are theirs.`] : []),
    ...(quoted
      ? [`In reply to ${JSON.stringify(quoted.from)}, who wrote: ${JSON.stringify(clipMiddle(quoted.text, MAX_QUOTE))}`]
      : []),
  ];
}

export function suggestions(skills: Skill[]): Text {
  const lines = skills.map(
    (skill) => `${skillLine(skill, clip(skill.description, MAX_SUGGESTED_DESCRIPTION))} (${skill.path})`,
  );
  return aside(`Skills that may match this message. Read one only if it does:\n${lines.join("\n")}`);
}

export function spoken(work: Work): Content[] {
  const words = disarmed(wordsOf(work));
  if (!words.trim()) return [];
  // A report is the subagent's words, and must not be remembered as the user's.
  return [work.kind === "report" || work.kind === "note" ? note(words) : text(words)];
}
