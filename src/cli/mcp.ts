// `nanobot mcp`: list, login and logout.
import { createInterface } from "node:readline";
import type { Command } from "commander";
import type { Config } from "../config/config.ts";
import { describeError } from "../lib/errors.ts";
import { INTERRUPTED_EXIT_CODE, listenForStop } from "../lib/signals.ts";
import { beginLogin, listServers, logout } from "../manage/mcp.ts";
import { openInBrowser } from "./browser.ts";
import { configOf, defaultCommand, print, printJson, warn } from "./io.ts";
import { columns } from "./listing.ts";

export function define(command: Command): void {
  defaultCommand(command, "list")
    .description("Show the MCP servers, and whether you are logged in to each")
    .option("--json", "print JSON")
    .action(({ json }: { json?: true }, self: Command) => list(configOf(self), json));
  command
    .command("login <name>")
    .description("Log in to a remote server with OAuth")
    .option("--no-browser", "only print the address")
    .action((name: string, { browser }: { browser: boolean }, self: Command) => login(configOf(self), name, browser));
  command
    .command("logout <name>")
    .description("Remove a login, and ask the service to end it")
    .action(async (name: string, _options: unknown, self: Command) => {
      const { wasLoggedIn, revoked } = await logout(configOf(self), name);
      print(wasLoggedIn ? `Logged out of ${name}.` : `You are not logged in to ${name}.`);
      if (wasLoggedIn && !revoked) {
        warn("The service has not confirmed it. To be sure, remove nanobot in its settings.");
      }
    });
}

function list(config: Config, json: boolean | undefined): void {
  const servers = listServers(config);
  if (json) return printJson(servers);
  if (servers.length === 0) return print("There are no MCP servers. Add one under tools.mcpServers in the config.");
  const rows = servers.map((server) => [
    server.enabled ? server.name : `${server.name} (off)`,
    server.target,
    server.login ?? "",
    server.description ?? "",
  ]);
  print(columns(["NAME", "SERVER", "LOGIN", "DESCRIPTION"], rows));
}

async function login(config: Config, name: string, inBrowser: boolean): Promise<void> {
  const stop = new AbortController();
  const { page, paste, done } = await beginLogin(config, name, stop.signal);
  listenForStop().signal.addEventListener("abort", () => stop.abort());
  warn(`To log in to ${name}, open this address:`);
  print(page);
  warn("If the browser is on another machine, it ends on a page that cannot load. Paste that page's address here.");
  if (inBrowser && process.stdout.isTTY) openInBrowser(page);

  const lines = createInterface({ input: process.stdin });
  const mistaken = new Promise<never>((_, reject) => {
    lines.on("line", (line) => {
      try {
        if (line.trim()) paste(line);
      } catch (error) {
        // A person can try again, and a script cannot.
        if (process.stdin.isTTY) warn(describeError(error));
        else reject(error);
      }
    });
  });
  try {
    await Promise.race([done, mistaken]);
    print(`Logged in to ${name}.`);
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    process.exitCode = INTERRUPTED_EXIT_CODE;
  } finally {
    stop.abort();
    process.stdin.destroy();
  }
}
