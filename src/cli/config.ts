// `nanobot config get|set|unset`.
import type { Command } from "commander";
import type { ConfigOptions } from "../config/config.ts";
import { getSetting, requireKey, setSetting, unsetSetting, type ConfigChange } from "../manage/config.ts";
import { readSecret } from "./ask.ts";
import { configOf, print, printJson, warn } from "./io.ts";

const EXAMPLES = `
Examples:
  nanobot config get agents.defaults.model
  nanobot config set tools.exec.timeout 120
  nanobot config set skills.extraDirs '["~/skills"]'
  nanobot config set providers.openai.apiKey < key.txt
  nanobot config unset tools.exec.timeout`;

export function define(config: Command): void {
  config.addHelpText("after", EXAMPLES);
  config
    .command("get")
    .description("Print the value in force, defaults included")
    .argument("[key]", "a dotted key, such as tools.exec.timeout (default: all settings)")
    .option("--json", "print JSON, also for a text")
    .option("--show-secrets", "print keys, tokens and passwords as they are")
    .action((key: string | undefined, { json, showSecrets }: { json?: true; showSecrets?: true }, self: Command) => {
      const { value, masked } = getSetting(configOf(self, { project: false }), key, { showSecrets });
      if (typeof value === "string" && !json) print(value);
      else printJson(value);
      if (masked) warn("Secrets are masked. --show-secrets prints them.");
    });
  config
    .command("set")
    .description("Check a value and save it")
    .argument("<key>", "a dotted key")
    .argument("[value]", "a list or a section as JSON. Leave out a secret: it is then asked for, or read from stdin")
    .action(async (key: string, given: string | undefined, _options: unknown, self: Command) => {
      requireKey(placeOf(self), key);
      const value = given === undefined || given === "-" ? await readSecret(key) : given;
      const change = setSetting(placeOf(self), key, value);
      report(change, change.changed ? `Set ${change.key}.` : `${change.key} already has that value.`);
    });
  config
    .command("unset")
    .description("Remove a key from the file, so that its default applies")
    .argument("<key>", "a dotted key")
    .action((key: string, _options: unknown, self: Command) => {
      const change = unsetSetting(placeOf(self), key);
      report(change, change.changed ? `Removed ${change.key}.` : `${change.key} is not in the file.`);
    });
}

function placeOf(command: Command): ConfigOptions {
  return { config: command.optsWithGlobals<ConfigOptions>().config };
}

function report({ remainingFaults, warnings }: ConfigChange, outcome: string): void {
  print(outcome);
  warnings.forEach(warn);
  if (remainingFaults.length > 0) warn(["The config still does not load:", ...remainingFaults].join("\n  "));
}
