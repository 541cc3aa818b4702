import type { Command } from "commander";
import type { Config } from "../config/config.ts";
import { importFromPython, rehearseImport } from "../import/import.ts";
import type { Report } from "../import/run.ts";
import { unclaimed } from "../store/imports.ts";
import { clip, oneLine } from "../text/clip.ts";
import { counted } from "../text/counted.ts";
import { configOf, print, printJson, warn } from "./shared.ts";

interface Options {
  from?: string;
  owner?: true;
  dryRun?: true;
  json?: true;
}

export function define(command: Command): void {
  command
    .option("--from <folder>", "Python nanobot's home (default: the config's folder)")
    .option("--owner", "make its approved users owners, with your workspace and memory (default: guests)")
    .option("--dry-run", "report what would be imported, and change nothing")
    .option("--json", "print the report as JSON")
    .action((options: Options) => run(configInMachineTime(command), options));
}

/** Loading the config moves the process to its time zone, but Python nanobot's times are in the machine's. */
function configInMachineTime(command: Command): Config {
  const zone = process.env.TZ;
  const config = configOf(command, { project: false });
  if (zone === undefined) delete process.env.TZ;
  else process.env.TZ = zone;
  return config;
}

async function run(config: Config, { from, owner, dryRun, json }: Options): Promise<void> {
  const stop = new AbortController();
  process.once("SIGINT", () => stop.abort());
  let told = "";
  function progress(file: string, share: number): void {
    const line = `${file}: ${Math.floor(share * 10) * 10}%`;
    if (line !== told) warn((told = line));
  }
  try {
    const report = await (dryRun ? rehearseImport : importFromPython)(config, {
      from,
      owner,
      progress,
      signal: stop.signal,
    });
    if (json) printJson({ ...report, dryRun: Boolean(dryRun) });
    else print(describe(report, dryRun ? "Would import" : "Imported"));
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    warn("Interrupted. Run it again to import the rest.");
    process.exitCode = 130;
  }
}

function describe(
  { from, conversations, jobs, people, unlisted, notes, alreadyHere, left }: Report,
  verb: string,
): string {
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`\n${title}`, ...lines.map((line) => `  ${clip(oneLine(line), 400)}`)] : [];
  const whose = (audience: string): string =>
    audience.startsWith(unclaimed(""))
      ? "closed until someone next writes in it"
      : audience.replace(/:.*/, "").replace(/^(?!private)(.*)/, "a $1's");
  const brought = [
    ...list(
      "Conversations",
      conversations.map(({ id, audience, messages }) => `${id}: ${counted(messages, "message")}, ${whose(audience)}`),
    ),
    ...list(
      "Jobs",
      jobs.map(
        ({ name, conversation, late, paused }) =>
          `${name}, in ${conversation}${paused ? `. Paused: ${paused}` : late ? " (missed, so it runs late)" : ""}`,
      ),
    ),
    ...list(
      "People",
      people.map(({ channel, id, role }) => `${channel}:${id}: ${role}`),
    ),
    ...list("Memory", notes > 0 ? [`${counted(notes, "note")} from history.jsonl, which recall can search`] : []),
  ];
  return [
    brought.length > 0 ? `${verb} from ${from}:` : `Nothing new in ${from}.`,
    ...brought,
    ...list(
      "Left",
      left.map(({ what, why }) => `${what}: ${why}`),
    ),
    ...(alreadyHere > 0 ? [`\n${counted(alreadyHere, "item")} had been imported before.`] : []),
    ...list(
      "If a closed chat is yours, add its id to channels.telegram.allowFrom and import again. That opens it and starts its jobs.",
      unlisted,
    ),
    ...(people.some(({ role }) => role === "guest")
      ? ["\nA guest has none of your workspace or memory. If these people are all you, add --owner."]
      : []),
    ...(jobs.length > 0 ? ["\nStop Python nanobot before you start the gateway, or both will run these jobs."] : []),
  ].join("\n");
}
