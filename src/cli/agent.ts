import type { Command } from "commander";
import { closeAssistant, openAssistant } from "../app.ts";
import type { Outlet } from "../chat/assistant.ts";
import { openQueue } from "../chat/queue.ts";
import { DEFAULT_SESSION, terminalOrigin, typed } from "../chat/terminal.ts";
import { requireAccess, resolveModel } from "../models/resolve.ts";
import { useOwnInbox } from "../store/inbox.ts";
import { configOf, print, warn } from "./shared.ts";

interface Options {
  message: string;
  session: string;
  logs?: true;
  yes?: true;
}

export function define(command: Command): void {
  command
    .requiredOption("-m, --message <text>", "ask this, print the answer and exit")
    .option("-s, --session <id>", "the conversation", DEFAULT_SESSION)
    .option("--logs", "show logs on stderr")
    .option("--yes", "approve every command that needs approval")
    .action((options: Options) => run(command, options));
}

async function run(command: Command, options: Options): Promise<void> {
  const config = configOf(command);
  const assistant = await openAssistant(config, options.logs ? "debug" : "silent");
  useOwnInbox(assistant.db);
  const origin = terminalOrigin(assistant.db, options.session);
  const work = typed(origin, options.message);
  if (work.kind === "message") requireAccess(config, resolveModel(config).endpoint);

  const outlet: Outlet = {
    post(_origin, { kind, text }) {
      if (kind === "failure") process.exitCode = 1;
      if (text) (kind === "failure" || kind === "notice" ? warn : print)(text);
    },
    watch: () => ({ show() {}, end() {} }),
    ask: async () => (options.yes ? "once" : "no"),
    download: () => Promise.reject(new Error("the terminal has no attachments")),
    maxUploadBytes: () => 50 * 2 ** 20,
  };
  const queue = openQueue(assistant, outlet);
  process.once("SIGINT", () => {
    process.exitCode = 130;
    void queue.close(0);
  });
  queue.submit(work);
  await queue.idle();
  await closeAssistant(assistant);
}
