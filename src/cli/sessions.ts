// `nanobot sessions`: list, show, search, export and delete.
import { once } from "node:events";
import { Option, type Command } from "commander";
import { defaultSession } from "../assistant/access/terminal.ts";
import { formatCost } from "../assistant/commands/usage.ts";
import type { Config } from "../config/config.ts";
import { UsageError } from "../lib/errors.ts";
import { clip } from "../lib/text/clip.ts";
import { counted } from "../lib/text/format.ts";
import { localTime } from "../lib/text/time.ts";
import { applyDeletion, planDeletion, type DeletionEvent } from "../manage/sessions/delete.ts";
import { exportConversation, EXPORT_FORMATS, type ExportFormat } from "../manage/sessions/export.ts";
import { listConversations, traceConversation } from "../manage/sessions/sessions.ts";
import type { Database } from "../store/database.ts";
import { askYesOrNo, hasTerminal } from "./ask.ts";
import { defaultCommand, print, printJson, warn } from "./io.ts";
import { columns, positive, withStore } from "./listing.ts";
import { renderTrace } from "./turn-trace.ts";

interface ShowOptions {
  turns: number;
  turn?: number;
  all?: true;
  full?: true;
  json?: true;
}

export function define(sessions: Command): void {
  defaultCommand(sessions, "list")
    .description("List the conversations, the latest first")
    .option("--json", "print JSON")
    .action(({ json }: { json?: true }, command: Command) => withStore(command, (_, db) => list(db, json)));
  sessions
    .command("show")
    .description("Show the latest turns: skills loaded, commands, times, tokens and cost")
    .argument("[id]", "the conversation (default: this folder's)")
    .option("-n, --turns <count>", "how many turns", positive, 5)
    .option("--turn <id>", "only this turn", positive)
    .option("--all", "every turn")
    .option("--full", "do not shorten messages and results")
    .option("--json", "print JSON")
    .action((id: string | undefined, options: ShowOptions, command: Command) =>
      withStore(command, (config, db) => show(config, db, id ?? defaultSession(config.paths), options)),
    );
  sessions
    .command("search")
    .description("Find what was said in any conversation, by words or by date")
    .argument("[words...]", 'what to look for, which may name a time, as in "boiler last week"')
    .option("--after <date>", "from the start of this day, month or year on")
    .option("--before <date>", "up to the start of this one")
    .option("-n, --limit <count>", "how many hits", positive, 10)
    .option("--json", "print JSON")
    .action(async (_words, _options, command: Command) => (await import("./sessions-search.ts")).search(command));
  sessions
    .command("export")
    .description("Print a whole conversation")
    .argument("[id]", "the conversation (default: this folder's)")
    .addOption(new Option("-f, --format <format>", "the format").choices(EXPORT_FORMATS).default("markdown"))
    .option("--background", "with its jobs, subagents and other background work")
    .action((id: string | undefined, options: { format: ExportFormat; background?: true }, command: Command) =>
      withStore(command, async (config, db) => {
        await printPieces(exportConversation(config, db, id ?? defaultSession(config.paths), options));
      }),
    );
  sessions
    .command("delete <ids...>")
    .description("Remove conversations for good, from the search index too")
    .option("-y, --yes", "do not ask; required without a terminal")
    .action((ids: string[], { yes }: { yes?: true }, command: Command) =>
      withStore(command, (config, db) => remove(config, db, ids, yes)),
    );
}

function list(db: Database, json: boolean | undefined): void {
  const sessions = listConversations(db);
  if (json) return printJson(sessions);
  if (sessions.length === 0) return print("There are no conversations yet. Start one with: nanobot agent");
  const rows = sessions.map((session) => {
    const { id, audience, messages, updated } = session;
    return [id, audience.split(":")[0] ?? "", messages, formatCost(session), localTime(updated.getTime())];
  });
  print(columns(["ID", "AUDIENCE", "MESSAGES", "COST", "LAST ACTIVE"], rows));
}

function show(config: Config, db: Database, id: string, { turns: count, turn, all, full, json }: ShowOptions): void {
  const { turns, background } = traceConversation(config, db, id, turn ? { turn } : { latest: all ? Infinity : count });
  if (json) return printJson([...turns]);
  let isEmpty = true;
  for (const trace of turns) {
    print(`${renderTrace(trace, full === true)}\n`);
    isEmpty = false;
  }
  if (isEmpty) print(`${id} has no turns.`);
  if (background.length > 0) warn(`Its background work is under: ${clip(background.join(", "), 500)}`);
}

async function remove(config: Config, db: Database, ids: string[], yes: boolean | undefined): Promise<void> {
  const plan = planDeletion(db, ids);
  if (!yes) {
    if (!hasTerminal()) {
      throw new UsageError("Nothing was deleted: there is no terminal to ask on. To agree, add --yes.");
    }
    if ((await askYesOrNo(`Delete ${plan.conversations.join(", ")}? This cannot be undone.`)) !== "yes") {
      throw new Error("Nothing was deleted.");
    }
  }
  await applyDeletion(config, db, plan, showDeletionEvent);
}

function showDeletionEvent(event: DeletionEvent): void {
  if (event.kind === "waiting") {
    warn(`Waiting for the turn in ${event.lane} to end. /stop in its chat ends it now.`);
  } else if (event.kind === "copyDeleted") {
    warn(`${event.file} could not be rewritten without it, and has been deleted.`);
  } else {
    print(`Deleted ${event.conversation}, with ${counted(event.messages, "message")}.`);
    if (event.jobs > 0) warn("Its scheduled jobs still run. `nanobot cron list` shows them.");
  }
}

/** Joins small pieces before it writes them, because a write for each takes longer than making them. */
async function printPieces(pieces: Iterable<string>): Promise<void> {
  let waiting = "";
  for (const piece of pieces) {
    waiting += piece;
    if (waiting.length < process.stdout.writableHighWaterMark) continue;
    if (!process.stdout.write(waiting)) await once(process.stdout, "drain");
    waiting = "";
  }
  process.stdout.write(waiting);
}
