// `nanobot hooks`: add, list and remove webhooks.
import { Option, type Command } from "commander";
import { commandFor, type Config } from "../config/config.ts";
import { findSecrets, maskedCopy } from "../config/secrets.ts";
import { clip } from "../lib/text/clip.ts";
import { localTime } from "../lib/text/time.ts";
import { addHook, revokeCaller, listHooks, type HookInput, type ListedHook } from "../manage/callers.ts";
import type { Database } from "../store/database.ts";
import { configOf, defaultCommand, print, printJson, warn } from "./io.ts";
import { columns, withStore } from "./listing.ts";

interface AddOptions extends Omit<HookInput, "name"> {
  json?: true;
}

export function define(command: Command): void {
  defaultCommand(command, "list")
    .description("Show the hooks and their last runs, without their secrets")
    .option("--json", "print JSON")
    .action(({ json }: { json?: true }, self: Command) =>
      withStore(self, async (config, db) => {
        const hooks = maskedCopy(await listHooks(config, db), findSecrets(config));
        const heading = ["NAME", "RIGHTS", "KIND", "LAST RUN", "WAITING", "URL", "MESSAGE"];
        if (json) printJson(hooks);
        else if (hooks.length > 0) print(columns(heading, hooks.map(rowOf)));
        else print(`There are no hooks. To add one, run: ${commandFor(config, 'hooks add NAME -m "TEXT"')}`);
      }),
    );
  command
    .command("add <name>")
    .description("Add a job that an HTTP request starts, and print its URL and secret")
    .option("-m, --message <text>", "the task to do with each request, or a reminder's text")
    .option("--skill <name>", "a skill for the task to follow")
    .addOption(new Option("--kind <kind>", "a reminder needs no model").choices(["task", "reminder"]).default("task"))
    .option("--owner", "run with your rights, and not a guest's", false)
    .option("--json", "print JSON")
    .action((name: string, options: AddOptions, self: Command) =>
      withStore(self, (config, db) => add(config, db, name, options)),
    );
  command
    .command("remove <name>")
    .description("Remove a hook, and stop its runs")
    .action((name: string, _options: unknown, self: Command) =>
      print(`Removed the hook ${revokeCaller(configOf(self), "hooks", name)}.`),
    );
}

async function add(config: Config, db: Database, name: string, { json, ...input }: AddOptions): Promise<void> {
  const { url, secret, chat } = await addHook(config, db, { name, ...input });
  if (json) printJson({ url, secret });
  else {
    print(`URL:    ${url}\nSecret: ${secret}`);
    warn('The secret is not shown again. Send it as "Authorization: Bearer SECRET", or give it to GitHub.');
  }
  if (input.kind === "task" && input.owner) {
    warn("It runs with your rights. Whoever can put text into its requests can try to steer it.");
  }
  if (!chat) {
    warn(`No chat gets its results yet. Write to the bot in a chat app, or run: ${commandFor(config, "console")}`);
  } else if (!json) warn(`Its results go to ${chat}.`);
}

function rowOf({ name, owner, kind, lastRun, waiting, url, message }: ListedHook): (string | number)[] {
  const last = lastRun ? `${localTime(lastRun.at)}, ${lastRun.failure ? "failed" : "done"}` : "never";
  return [name, owner ? "owner" : "guest", kind, last, waiting, url, clip(message, 40)];
}
