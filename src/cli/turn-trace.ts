// Lays out one turn for `nanobot sessions show`.
import { formatCost } from "../assistant/commands/usage.ts";
import { describeCall } from "../assistant/turn/progress.ts";
import type { ToolCall } from "../domain/messages.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { counted, formatDuration } from "../lib/text/format.ts";
import { localTime } from "../lib/text/time.ts";
import type { TraceStep, TurnTrace } from "../manage/sessions/sessions.ts";
import { describeHostUse } from "../manage/sessions/wording.ts";
import { inputTokens } from "../manage/usage.ts";

const BRIEF = { speech: 600, call: 200, result: 200 };

/** `full` keeps every text whole. */
export function renderTrace({ turn, time, ms, skills, steps, spend }: TurnTrace, full: boolean): string {
  const shown = (text: string, max: number): string =>
    full ? text.trim().replaceAll("\n", `\n${" ".repeat(13)}`) : clip(oneLine(text), max);
  const line = (label: string, text: string): string => `  ${label.padEnd(11)}${text}`;
  const stepLines = (step: TraceStep): string[] => {
    if (step.kind !== "call") return [line(step.kind, shown(step.text, BRIEF.speech))];
    const call: ToolCall = { type: "call", id: "", name: step.tool, input: step.input };
    const what = full ? `${step.tool} ${JSON.stringify(step.input)}` : describeCall(call);
    const label = step.result === undefined ? "no result" : step.failed ? "  failed" : "  ok";
    const result =
      step.ms === undefined ? "" : `(${formatDuration(step.ms)}) ${shown(step.result ?? "", BRIEF.result)}`;
    const hosts = step.hosts ? [line("  reached", step.hosts.map(describeHostUse).join(", "))] : [];
    return [line("call", shown(what, BRIEF.call)), ...hosts, line(label, result).trimEnd()];
  };
  const spendLine = (totals: TurnTrace["spend"][number]): string => {
    const { name, requests, cacheRead, output } = totals;
    const tokens = `${inputTokens(totals)} tokens in (${cacheRead} cached), ${output} out`;
    const asked = `${counted(requests, "request")} in ${formatDuration(totals.ms)}`;
    return line("model", `${name}: ${asked}, ${tokens}, cost ${formatCost(totals)}`);
  };
  return [
    `Turn ${turn}, ${localTime(Date.parse(time))}, ${formatDuration(ms)}`,
    ...steps.flatMap(stepLines),
    ...(skills.length > 0
      ? [line("skills", skills.map(({ name, via }) => `${oneLine(name)} (${via})`).join(", "))]
      : []),
    ...spend.map(spendLine),
  ].join("\n");
}
