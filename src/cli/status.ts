import type { Command } from "commander";
import type { Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { examineWithDatabase } from "../manage/status/database.ts";
import type { Finding } from "../manage/status/finding.ts";
import type { Database } from "../store/database.ts";
import { configOf, printJson } from "./io.ts";
import { fold, paint, type Row } from "./terminal/rows.ts";
import { canDraw } from "./terminal/view.ts";

type Examination = (config: Config, db: Database, live: boolean) => Promise<Finding[]>;

const MARKS = { ok: "✓", warning: "!", error: "✗" };
const INDENT = 13;

export function define(command: Command): void {
  defineReport(command, async (...given) => (await import("../manage/status/checks.ts")).examineAll(...given), true);
}

/** Makes a command print findings, and fail if one of them is an error. `checkFile` adds the database's. */
export function defineReport(command: Command, examination: Examination, checkFile = false): void {
  command
    .option("--check", "also try each key and token")
    .option("--json", "print JSON")
    .action(async ({ check = false, json }: { check?: boolean; json?: true }) => {
      const config = configOf(command, { quiet: true });
      const { mask } = findSecrets(config);
      const found = await examineWithDatabase(config, (db) => examination(config, db, check), { checkFile });
      const findings = found.map(({ name, summary, problems }) => ({
        name,
        status: statusOf(problems),
        summary: mask(summary),
        problems: problems.map(({ level, message }) => ({ level, message: mask(message) })),
      }));
      if (findings.some(({ status }) => status === "error")) process.exitCode = 1;
      if (json) printJson(findings);
      else findings.forEach(show);
    });
}

function statusOf(problems: Finding["problems"]): keyof typeof MARKS {
  return problems.some(({ level }) => level === "error") ? "error" : problems.length > 0 ? "warning" : "ok";
}

function show({ name, summary, problems }: Finding): void {
  const status = statusOf(problems);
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
