// `nanobot status`, and the report format that `nanobot channels status` shares.
import type { Command } from "commander";
import { getStatus, type PartStatus } from "../manage/status/status.ts";
import { configOf, printJson } from "./io.ts";
import { canDraw } from "./terminal/output.ts";
import { fold, paint, type Row } from "./terminal/rows.ts";

const MARKS = { ok: "✓", warning: "!", error: "✗" };
const INDENT = 13;

export function define(command: Command): void {
  defineReport(command, getStatus);
}

/** Makes a command print the status of some parts, and exit with 1 if one of them has an error. */
export function defineReport(command: Command, getParts: typeof getStatus): void {
  command
    .option("--check", "also try each key and token")
    .option("--json", "print JSON")
    .action(async ({ check = false, json }: { check?: boolean; json?: true }) => {
      const parts = await getParts(configOf(command, { quiet: true }), { live: check });
      if (parts.some(({ status }) => status === "error")) process.exitCode = 1;
      if (json) printJson(parts);
      else parts.forEach(show);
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
