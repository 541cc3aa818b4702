#!/usr/bin/env node
// The command line: lists the commands, loads the one that was asked for, and turns an error into an exit code.
import { Command, CommanderError } from "commander";
import { version } from "../../package.json";
import { describeError, UsageError } from "../lib/errors.ts";
import { readableStack } from "../lib/stack.ts";
import { printable } from "../lib/text/printable.ts";

type Load = () => Promise<{ define(command: Command): void }>;

/** Only the command that was asked for is loaded. */
const COMMANDS: Record<string, [summary: string, load: Load]> = {
  onboard: ["Set up a model and a chat app", () => import("./onboard.ts")],
  agent: ["Talk in the terminal, or ask once with -m", () => import("./agent.ts")],
  console: ["Open the web console, or list and revoke its logins", () => import("./console.ts")],
  gateway: ["Run the daemon for chat apps and scheduled jobs", () => import("./gateway.ts")],
  status: ["Show whether everything will work, and how to fix what will not", () => import("./status.ts")],
  config: ["Read or change a setting", () => import("./config.ts")],
  channels: ["Show the chat channels", () => import("./channels.ts")],
  context: ["Print what would be sent to the model", () => import("./context.ts")],
  skills: ["List, install, check, test and roll back skills", () => import("./skills.ts")],
  secrets: ["Give a skill a key, or list and remove keys", () => import("./secrets.ts")],
  shell: ["Open a shell in the sandbox, to install things or log in", () => import("./shell.ts")],
  mcp: ["List MCP servers, and log in to them", () => import("./mcp.ts")],
  cron: ["Manage reminders and scheduled jobs", () => import("./cron.ts")],
  pairing: ["Let people talk to the bot, or stop them", () => import("./pairing.ts")],
  tokens: ["Manage the tokens of the OpenAI-compatible API", () => import("./tokens.ts")],
  hooks: ["Manage webhooks: jobs that an HTTP request starts", () => import("./hooks.ts")],
  sessions: ["List, show, export and delete conversations", () => import("./sessions.ts")],
  usage: ["Show tokens and cost", () => import("./usage.ts")],
  history: ["List the kept versions of SOUL.md, AGENTS.md, USER.md or MEMORY.md", () => import("./history.ts")],
  rollback: ["Restore an earlier version of one of those files", () => import("./rollback.ts")],
  backup: ["Write one archive of the config, database and workspace", () => import("./backup.ts")],
  restore: ["Bring back a backup, or a snapshot of the database", () => import("./restore.ts")],
  import: ["Bring in your data from OpenClaw or Python nanobot", () => import("./import.ts")],
};

/** These leave something that a running gateway should act on at once: a reply to send, or a person to shut out. */
const WAKES_GATEWAY = new Set(["pairing", "config", "secrets", "import", "tokens", "hooks"]);

async function wakeGatewayFor(command: Command): Promise<void> {
  const [{ configOf, warn }, { wakeGateway }] = await Promise.all([
    import("./io.ts"),
    import("../manage/control/client.ts"),
  ]);
  try {
    await wakeGateway(configOf(command, { quiet: true }));
  } catch (error) {
    // A config that does not load has been reported by the command itself.
    if (!(error instanceof UsageError)) warn(describeError(error));
  }
}

/** The model tries the commands that it reads about. In the sandbox's own HOME they would seem to work, on an empty bot. */
function refuseInSandbox(): void {
  if (!process.env.NANOBOT_USER_HOME) return;
  throw new UsageError(
    "Nothing was done: nanobot cannot reach its config or data from inside its own sandbox. The user must run this in their own terminal, or send the chat command for it (/help lists them).",
  );
}

function addPlaceOptions(command: Command): void {
  command
    .option("-c, --config <file>", "config file (default: ~/.nanobot/config.json)")
    .option("-w, --workspace <folder>", "workspace (default: beside the config)");
  command.commands.forEach(addPlaceOptions);
}

async function main(args: string[]): Promise<void> {
  const program = new Command("nanobot")
    .description("A personal assistant that you run yourself and teach with skills")
    .version(version, "-v, --version")
    .enablePositionalOptions()
    .hook("preAction", refuseInSandbox)
    .exitOverride();
  const isValue = (index: number): boolean => /^(-c|-w|--config|--workspace)$/.test(args[index - 1] ?? "");
  const wanted = args.find((arg, index) => Object.hasOwn(COMMANDS, arg) && !isValue(index));
  for (const [name, [summary, load]] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (name === wanted) (await load()).define(command);
    if (WAKES_GATEWAY.has(name)) command.hook("postAction", (_, action) => wakeGatewayFor(action));
  }
  addPlaceOptions(program);
  await program.parseAsync(args.length > 0 ? args : ["--help"], { from: "user" });
}

// A reader such as `head` may close the pipe early. That is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));
// Nor is it a failure when stderr has been closed.
process.stderr.on("error", () => {});
// Node's own report would quote the minified bundle. The gateway logs its crashes itself, with secrets masked.
process.on("uncaughtException", (error) => {
  if (process.listenerCount("uncaughtException") > 1) return;
  process.stderr.write(`${printable(readableStack(error))}\n`);
  process.exit(1);
});

main(process.argv.slice(2)).catch((error: unknown) => {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return void (process.exitCode = error.exitCode === 0 ? 0 : 2);
  process.stderr.write(`${printable(describeError(error))}\n`);
  process.exitCode = error instanceof UsageError ? 2 : 1;
});
