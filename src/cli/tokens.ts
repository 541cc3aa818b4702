// `nanobot tokens`: create, list and revoke the tokens of the API.
import type { Command } from "commander";
import { commandFor } from "../config/config.ts";
import { localTime } from "../lib/text/time.ts";
import { createToken, revokeCaller, listTokens, servedAt } from "../manage/callers.ts";
import { configOf, defaultCommand, print, printJson, warn } from "./io.ts";
import { columns, withStore } from "./listing.ts";

export function define(command: Command): void {
  defaultCommand(command, "list")
    .description("Show the tokens, without their values")
    .option("--json", "print JSON")
    .action(({ json }: { json?: true }, self: Command) =>
      withStore(self, (config, db) => {
        const tokens = listTokens(config, db);
        const rows = tokens.map(({ name, owner, createdAt, usedAt }) => [
          name,
          owner ? "owner" : "guest",
          localTime(createdAt),
          usedAt ? localTime(usedAt) : "never",
        ]);
        if (json) printJson(tokens);
        else if (rows.length > 0) print(columns(["NAME", "RIGHTS", "CREATED", "LAST USED"], rows));
        else print(`There are no tokens. To make one, run: ${commandFor(config, "tokens create NAME")}`);
      }),
    );
  command
    .command("create <name>")
    .description("Make a token with a guest's rights, and print it once")
    .option("--owner", "with an owner's rights: your workspace, memory and commands")
    .action(async (name: string, { owner }: { owner?: true }, self: Command) => {
      const config = configOf(self);
      const origin = await servedAt(config);
      print(createToken(config, name, owner === true));
      warn(`This token has ${owner ? "your own" : "a guest's"} rights, and is not shown again.`);
      warn(`The base URL is ${origin}/v1, and the model is nanobot.`);
    });
  command
    .command("revoke <name>")
    .description("End a token, and stop its requests")
    .action((name: string, _options: unknown, self: Command) =>
      print(`Revoked the token ${revokeCaller(configOf(self), "tokens", name)}.`),
    );
}
