import { callsOf, type Message, type ToolCall } from "../agent/messages.ts";
// What happened in a turn, from the record alone.
import { describeCall } from "../chat/activity.ts";
import { formatCost } from "../chat/reports.ts";
import type { Via } from "../skills/skill.ts";
import type { Database } from "../store/database.ts";
import type { Totals } from "../store/requests.ts";
import { loadsInTurn, spendInTurn, streamMessages } from "../store/sessions.ts";
import { clip, oneLine } from "../text/clip.ts";
import { localTime } from "../text/time.ts";

const BRIEF = { speech: 600, call: 200, result: 200 };

type Step =
  | { kind: "user" | "assistant" | "note"; text: string }
  /** The last three are absent while the call has no result. */
  | { kind: "call"; tool: string; input: unknown; result?: string; failed?: boolean; ms?: number };

export interface Trace {
  turn: number;
  time: string;
  ms: number;
  skills: { name: string; via: Via }[];
  steps: Step[];
  /** For each model. */
  spend: (Totals & { ms: number })[];
}

/** Undefined when the conversation has no such turn. */
export function traceTurn(db: Database, conversation: string, turn: number): Trace | undefined {
  const steps: Step[] = [];
  const calls = new Map<string, Step>();
  let [began, previous]: (number | undefined)[] = [];
  for (const stored of streamMessages(db, conversation, turn, 20)) {
    if (stored.turn !== turn) break;
    const { at, message } = stored;
    if (message.role === "tool") {
      const outcome = { result: wordsOf(message), failed: message.failed, ms: at - (previous ?? at) };
      Object.assign(calls.get(message.callId) ?? {}, outcome);
    } else if (wordsOf(message)) {
      steps.push({ kind: isNote(message) ? "note" : message.role, text: wordsOf(message) });
    }
    for (const { id, name, input } of callsOf(message)) {
      const step: Step = { kind: "call", tool: name, input };
      calls.set(id, step);
      steps.push(step);
    }
    [began, previous] = [began ?? at, at];
  }
  if (began === undefined) return undefined;
  const [skills, spend] = [loadsInTurn(db, conversation, turn), spendInTurn(db, turn)];
  return { turn, time: new Date(began).toISOString(), ms: (previous ?? began) - began, skills, steps, spend };
}

/** Nobody said it: it is a report, or advice to the model. */
export function isNote({ role, content }: Message): boolean {
  return role === "user" && content.every((block) => block.type === "text" && block.note);
}

export function wordsOf(message: Message): string {
  const pieces = message.content.flatMap((block) => {
    if (block.type === "image") return "[image]";
    return block.type === "text" && (!block.note || isNote(message)) ? block.text : [];
  });
  return pieces.join("\n\n");
}

/** `full` keeps every text whole. */
export function renderTrace({ turn, time, ms, skills, steps, spend }: Trace, full: boolean): string {
  const shown = (text: string, max: number): string =>
    full ? text.trim().replaceAll("\n", `\n${" ".repeat(13)}`) : clip(oneLine(text), max);
  const line = (label: string, text: string): string => `  ${label.padEnd(11)}${text}`;
  const stepLines = (step: Step): string[] => {
    if (step.kind !== "call") return [line(step.kind, shown(step.text, BRIEF.speech))];
    const call: ToolCall = { type: "call", id: "", name: step.tool, input: step.input };
    const what = full ? `${step.tool} ${JSON.stringify(step.input)}` : describeCall(call);
    const label = step.result === undefined ? "no result" : step.failed ? "  failed" : "  ok";
    const result = step.ms === undefined ? "" : `(${duration(step.ms)}) ${shown(step.result ?? "", BRIEF.result)}`;
    return [line("call", shown(what, BRIEF.call)), line(label, result).trimEnd()];
  };
  const spendLine = (totals: Trace["spend"][number]): string => {
    const { name, requests, input, cacheRead, cacheWrite, output } = totals;
    const tokens = `${input + cacheRead + cacheWrite} tokens in (${cacheRead} cached), ${output} out`;
    const asked = `${requests} request${requests === 1 ? "" : "s"} in ${duration(totals.ms)}`;
    return line("model", `${name}: ${asked}, ${tokens}, cost ${formatCost(totals)}`);
  };
  return [
    `Turn ${turn}, ${localTime(Date.parse(time))}, ${duration(ms)}`,
    ...steps.flatMap(stepLines),
    ...(skills.length > 0
      ? [line("skills", skills.map(({ name, via }) => `${oneLine(name)} (${via})`).join(", "))]
      : []),
    ...spend.map(spendLine),
  ].join("\n");
}

function duration(ms: number): string {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}
