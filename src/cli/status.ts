// `nanobot status`, and the report format that `nanobot channels status` shares.
import type { Command } from "commander";
import { findChannel } from "../channels/registry.ts";
import { getStatus, type PartStatus } from "../manage/status/status.ts";
import { configOf, printJson } from "./io.ts";
import { canDraw } from "./terminal/output.ts";
import { fold, paint, type Row } from "./terminal/rows.ts";

const MARKS = { ok: "✓", warning: "!", error: "✗" };
const INDENT = 13;

export function define(command: Command): void {
  defineReport(command, getStatus, withOffTogether);
}

/** The channels that were never set up share a line, so that the report fits one screen. */
function withOffTogether(parts: PartStatus[]): PartStatus[] {
  const off = parts.filter(({ name, summary }) => findChannel(name) && summary === "off");
  const summary = `off: ${off.map(({ name }) => name).join(", ")}`;
  return parts.flatMap((part) =>
    part === off[0] ? { ...part, name: "channels", summary } : off.includes(part) ? [] : part,
  );
}

/** Makes a command print the status of some parts, and exit with 1 if one of them has an error. */
export function defineReport(
  command: Command,
  getParts: typeof getStatus,
  arrange = (parts: PartStatus[]): PartStatus[] => parts,
): void {
  command
    .option("--check", "also try each key and token")
    .option("--json", "print JSON")
    .action(async ({ check = false, json }: { check?: boolean; json?: true }) => {
      const parts = await getParts(configOf(command, { quiet: true }), { live: check });
      if (parts.some(({ status }) => status === "error")) process.exitCode = 1;
      if (json) printJson(parts);
      else arrange(parts).forEach(show);
    });
}

function show({ name, status, summary, problems }: PartStatus): void {
  const title = { text: `${MARKS[status]} ${name}`.padEnd(INDENT), bold: true, alarm: status === "error" };
  const rows: Row[] = [
    [title, { text: summary }],
    ...problems.map(({ level, message }) => [{ text: "".padEnd(INDENT) }, { text: message, alarm: level === "error" }]),
  ];
  const { stdout, env } = process;
  for (const row of canDraw(stdout) ? rows.flatMap((long) => fold(long, stdout.columns || 80, INDENT)) : rows) {
    stdout.write(`${paint(row, canDraw(stdout) && !env.NO_COLOR)}\n`);
  }
}
