import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import { unclaimed } from "../../store/imports.ts";

/** The numbers count what is new in this run. */
export interface Report {
  from: string;
  conversations: { id: string; audience: string; messages: number }[];
  jobs: { name: string; conversation: string; late: boolean; paused?: string }[];
  people: { channel: string; id: string; role: string }[];
  /** The Telegram ids whose chats stay closed, because `allowFrom` does not list them. */
  unlisted: string[];
  notes: number;
  /** Messages, jobs, people and notes that an earlier run brought in. */
  alreadyHere: number;
  left: { what: string; why: string }[];
}

const UNLISTED =
  "If a closed chat is yours, add its id to channels.telegram.allowFrom and import again. That opens it and starts its jobs.";
const GUESTS = "A guest has none of your workspace or memory. If these people are all you, add --owner.";
const JOBS = "Stop Python nanobot before you start the gateway, or both will run these jobs.";

export function describeReport(report: Report, dryRun: boolean): string {
  const { from, conversations, jobs, people, unlisted, notes, alreadyHere, left } = report;
  const brought = [
    section("Conversations", conversations.map(describeConversation)),
    section("Jobs", jobs.map(describeJob)),
    section("People", people.map(describePerson)),
    notes > 0 && section("Memory", [`${counted(notes, "note")} from history.jsonl, which recall can search`]),
  ];
  const reasons = left.map(({ what, why }) => `${what}: ${why}`);
  const sections = [
    brought.some(Boolean) ? `${dryRun ? "Would import" : "Imported"} from ${from}:` : `Nothing new in ${from}.`,
    ...brought,
    section("Left", reasons),
    alreadyHere > 0 && `${counted(alreadyHere, "item")} had been imported before.`,
    section(UNLISTED, unlisted),
    people.some(({ role }) => role === "guest") && GUESTS,
    jobs.length > 0 && JOBS,
  ];
  return sections.filter(Boolean).join("\n\n");
}

function section(title: string, lines: string[]): string | undefined {
  return lines.length > 0 ? [title, ...lines.map((line) => `  ${clip(oneLine(line), 400)}`)].join("\n") : undefined;
}

function describeConversation({ id, audience, messages }: Report["conversations"][number]): string {
  return `${id}: ${counted(messages, "message")}, ${whose(audience)}`;
}

function whose(audience: string): string {
  if (audience === "private") return "private";
  if (audience.startsWith(unclaimed(""))) return "closed until someone next writes in it";
  return audience.startsWith("group:") ? "a group's" : "a guest's";
}

function describeJob({ name, conversation, late, paused }: Report["jobs"][number]): string {
  if (paused) return `${name}, in ${conversation}. Paused: ${paused}`;
  return `${name}, in ${conversation}${late ? " (missed, so it runs late)" : ""}`;
}

function describePerson({ channel, id, role }: Report["people"][number]): string {
  return `${channel}:${id}: ${role}`;
}
