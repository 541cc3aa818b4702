// What every command needs: loading its config, and printing results and warnings.
import type { Command } from "commander";
import { loadConfig, type Config, type ConfigOptions } from "../config/config.ts";
import { UsageError } from "../lib/errors.ts";
import { printableJson, printable } from "../lib/text/printable.ts";
import { didYouMean } from "../lib/text/suggest.ts";

/**
 * Loads the config that `-c` and `-w` name. The current folder becomes the project, unless `project` is false. `quiet`
 * leaves out the config's warnings.
 */
export function configOf(command: Command, { project = true, quiet = false } = {}): Config {
  const { config: file, workspace } = command.optsWithGlobals<ConfigOptions>();
  const config = loadConfig({ config: file, workspace, cwd: project ? "." : undefined });
  if (!quiet) config.findings.warnings.forEach(warn);
  return config;
}

/** Adds the subcommand that runs when none is named. Commander alone would take a mistyped name for its argument. */
export function defaultCommand(parent: Command, name: string): Command {
  parent.hook("preSubcommand", ({ args: [typed = name], commands }, chosen) => {
    if (typed === chosen.name() || typed.startsWith("-")) return;
    const names = commands.map((command) => command.name());
    const hint = didYouMean(typed, names) || ` It has: ${names.join(", ")}.`;
    throw new UsageError(`nanobot ${parent.name()} has no command ${typed}.${hint}`);
  });
  return parent.command(name, { isDefault: true });
}

/** A result, on stdout. */
export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${printableJson(value, 2)}\n`);
}

/** Progress or a warning, on stderr. */
export function warn(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** Collects the values of an option that can be given several times. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
