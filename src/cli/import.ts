import type { Command } from "commander";
import type { Config } from "../config/config.ts";
import { listenForStop } from "../lib/signals.ts";
import { importFromPython, rehearseImport } from "../manage/import/import.ts";
import { describeReport } from "../manage/import/report.ts";
import { configOf, print, printJson, warn } from "./io.ts";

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
  const stop = listenForStop();
  let told = "";
  function progress(file: string, share: number): void {
    const line = `${file}: ${Math.floor(share * 10) * 10}%`;
    if (line !== told) warn(line);
    told = line;
  }
  try {
    const bringIn = dryRun ? rehearseImport : importFromPython;
    const report = await bringIn(config, { from, owner, progress, signal: stop.signal });
    if (json) printJson({ ...report, dryRun: Boolean(dryRun) });
    else print(describeReport(report, Boolean(dryRun)));
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    warn("Interrupted. Run it again to import the rest.");
    process.exitCode = 130;
  }
}
