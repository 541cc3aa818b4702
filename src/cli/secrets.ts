// `nanobot secrets list|set|remove|confirm`.
import type { Command } from "commander";
import { describeSaved, describeSecret } from "../assistant/commands/secret.ts";
import { UsageError } from "../lib/errors.ts";
import { confirmSecrets, listSecrets, removeSecret, saveSecret } from "../manage/secrets.ts";
import { readSecret } from "./ask.ts";
import { defaultCommand, print, printJson, repeated } from "./io.ts";
import { withAssistant } from "./skills/shared.ts";

interface SetOptions {
  host?: string[];
  raw?: true;
}

export function define(command: Command): void {
  defaultCommand(command, "list")
    .description("Show which skill has which variable, and where it may go")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: true }, self: Command) => {
      const secrets = await withAssistant(self, listSecrets);
      if (json) return printJson(secrets);
      print(
        secrets.map(describeSecret).join("\n") || "No secret is saved. Add one with: nanobot secrets set SKILL VAR",
      );
    });
  command
    .command("set <skill> <variable>")
    .description("Save a value, which is asked for or read from stdin")
    .option("--host <host>", "a host that it may be sent to (repeatable)", repeated)
    .option("--raw", "give commands the real value, as a database password needs")
    .allowExcessArguments()
    .action(async (skill: string, name: string, { host: hosts, raw }: SetOptions, self: Command) => {
      if (self.args.length > 2 || name.includes("=")) {
        throw new UsageError(
          "Leave the value out: other programs can read an argument. It is asked for, or read from stdin.",
        );
      }
      const value = await readSecret(name);
      const saved = await withAssistant(self, (assistant) => saveSecret(assistant, { skill, name, value, hosts, raw }));
      print(describeSaved(saved, `nanobot secrets confirm ${saved.skill}`));
    });
  command
    .command("remove <skill> <variable>")
    .description("Remove a value")
    .action(async (skill: string, name: string, _options: unknown, self: Command) => {
      await withAssistant(self, (assistant) => removeSecret(assistant, skill, name));
      print(`Removed ${name}.`);
    });
  command
    .command("confirm <skill>")
    .description("Give a skill the secrets that were given to another of its name")
    .action(async (skill: string, _options: unknown, self: Command) => {
      print(
        `${await withAssistant(self, (assistant) => confirmSecrets(assistant, skill))} now has the secrets under its name.`,
      );
    });
}
