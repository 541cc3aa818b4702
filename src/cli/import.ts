// `nanobot import`, and the report that it prints.
import type { Command } from "commander";
import type { Config } from "../config/config.ts";
import { listenForStop } from "../lib/signals.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { counted } from "../lib/text/format.ts";
import { UNLISTED_KEY, isUnclaimed, type ImportReport } from "../manage/import/context.ts";
import { importFromPython, onCopies, previewImport, type ImportOptions } from "../manage/import/import.ts";
import type { OpenClawReport } from "../manage/import/openclaw/context.ts";
import { findOpenClaw } from "../manage/import/openclaw/home.ts";
import { importFromOpenClaw } from "../manage/import/openclaw/import.ts";
import { configOf, print, printJson, warn } from "./io.ts";

interface Options {
  from?: string;
  owner?: true;
  dryRun?: true;
  json?: true;
}

export function define(command: Command): void {
  command
    .option("--from <source>", "openclaw, or the folder of OpenClaw or Python nanobot (default: the config's folder)")
    .option("--owner", "make its approved users owners, with your workspace and memory (default: guests)")
    .option("--dry-run", "report what would be imported, and change nothing")
    .option("--json", "print the report as JSON")
    .action((options: Options) => run(configInMachineTime(command), options));
}

/**
 * Loads the config, but keeps the process in the machine's time zone, in which Python nanobot wrote its times. Loading
 * would otherwise switch to the config's zone.
 */
function configInMachineTime(command: Command): Config {
  const zone = process.env.TZ;
  const config = configOf(command, { project: false });
  if (zone === undefined) delete process.env.TZ;
  else process.env.TZ = zone;
  return config;
}

async function run(config: Config, { from, owner, dryRun, json }: Options): Promise<void> {
  const stop = listenForStop();
  let told = "";
  function progress(file: string, share: number): void {
    const line = `${file}: ${Math.floor(share * 10) * 10}%`;
    if (line !== told) warn(line);
    told = line;
  }
  try {
    const report = await runImport(config, { from, owner, progress, signal: stop.signal }, Boolean(dryRun));
    if (json) printJson({ ...report, dryRun: Boolean(dryRun) });
    else print(describeReport(report, Boolean(dryRun)));
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    warn("Interrupted. Run it again to import the rest.");
    process.exitCode = 130;
  }
}

function runImport(config: Config, options: ImportOptions, dryRun: boolean): Promise<ImportReport | OpenClawReport> {
  const from = findOpenClaw(options.from, config.env);
  if (!from) return (dryRun ? previewImport : importFromPython)(config, options);
  const into = (target: Config): Promise<OpenClawReport> => importFromOpenClaw(target, { ...options, from, dryRun });
  return dryRun ? onCopies(config, into) : into(config);
}

const UNLISTED = `If a closed chat is yours, add its id to ${UNLISTED_KEY} and import again. That opens it and starts its jobs.`;
const GUESTS = "A guest has none of your workspace or memory. If these people are all you, add --owner.";
const JOBS = "Stop Python nanobot before you start the gateway, or both will run these jobs.";

const KEYS =
  "A key goes only to hosts that you allow. You will be asked when each of these is first used, or you can name its hosts in skills.entries.<name>.hosts:";
const OPENCLAW =
  "Stop OpenClaw before you start the gateway, or both will answer and run the jobs. Then run: nanobot status";

function describeReport(report: ImportReport | OpenClawReport, dryRun: boolean): string {
  const { from, conversations, jobs, people, unlisted, notes, alreadyHere, left } = report;
  const isOpenClaw = "skills" in report;
  const brought = [
    ...(isOpenClaw
      ? [
          section("Files", describeFiles(report.files)),
          section("Skills", report.skills),
          section("Settings", report.settings),
          section(
            KEYS,
            report.keysWithoutHosts.map(({ skill, variable }) => `${variable} of ${skill}`),
          ),
        ]
      : []),
    section("Conversations", conversations.map(describeConversation)),
    section("Jobs", jobs.map(describeJob)),
    section("People", people.map(describePerson)),
    notes > 0 &&
      section("Memory", [
        `${counted(notes, "note")} from ${isOpenClaw ? "memory/" : "history.jsonl"}, which recall can search`,
      ]),
  ];
  const reasons = left.map(({ what, why }) => `${what}: ${why}`);
  const sections = [
    brought.some(Boolean) ? `${dryRun ? "Would import" : "Imported"} from ${from}:` : `Nothing new in ${from}.`,
    ...brought,
    section("Left", reasons),
    alreadyHere > 0 && `${counted(alreadyHere, "item")} had been imported before.`,
    section(UNLISTED, unlisted),
    people.some(({ role }) => role === "guest") && GUESTS,
    isOpenClaw ? brought.some(Boolean) && OPENCLAW : jobs.length > 0 && JOBS,
  ];
  return sections.filter(Boolean).join("\n\n");
}

function section(title: string, lines: string[]): string | undefined {
  return lines.length > 0 ? [title, ...lines.map((line) => `  ${clip(oneLine(line), 400)}`)].join("\n") : undefined;
}

/** There may be years of daily notes, so they are only counted. */
function describeFiles(files: string[]): string[] {
  const named = files.filter((name) => !name.startsWith("memory/") || name === "memory/MEMORY.md");
  const others = files.length - named.length;
  return others > 0 ? [...named, `${counted(others, "file")} of notes in memory/`] : named;
}

function describeConversation({ id, audience, messages }: ImportReport["conversations"][number]): string {
  return `${id}: ${counted(messages, "message")}, ${whose(audience)}`;
}

function whose(audience: string): string {
  if (audience === "private") return "private";
  if (isUnclaimed(audience)) return "closed until someone next writes in it";
  return audience.startsWith("group:") ? "a group's" : "a guest's";
}

function describeJob({ name, conversation, late, paused }: ImportReport["jobs"][number]): string {
  if (paused) return `${name}, in ${conversation}. Paused: ${paused}`;
  return `${name}, in ${conversation}${late ? " (missed, so it runs late)" : ""}`;
}

function describePerson({ channel, id, role }: ImportReport["people"][number]): string {
  return `${channel}:${id}: ${role}`;
}
