import { once } from "node:events";
import { Option, type Command } from "commander";
import { DEFAULT_SESSION } from "../assistant/access/terminal.ts";
import { formatCost } from "../assistant/commands/reports.ts";
import type { Config } from "../config/config.ts";
import { UsageError } from "../lib/errors.ts";
import { clip } from "../lib/text/clip.ts";
import { counted } from "../lib/text/format.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { localTime } from "../lib/text/time.ts";
import { deleteFromCopies } from "../manage/backup/forget.ts";
import { deleteConversation } from "../manage/sessions/delete.ts";
import { exported, FORMATS, type Format } from "../manage/sessions/export.ts";
import { renderTrace } from "../manage/sessions/show.ts";
import { traceTurn, type Trace } from "../manage/sessions/trace.ts";
import type { Database } from "../store/database.ts";
import { totalsBy } from "../store/requests.ts";
import { allSessions, lanesOf, latestTurns, scrub } from "../store/sessions.ts";
import { askYesOrNo, hasTerminal } from "./ask.ts";
import { defaultCommand, print, printJson, warn } from "./io.ts";
import { columns, positive, withStore } from "./listing.ts";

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
    .argument("[id]", "the conversation", DEFAULT_SESSION)
    .option("-n, --turns <count>", "how many turns", positive, 5)
    .option("--turn <id>", "only this turn", positive)
    .option("--all", "every turn")
    .option("--full", "do not shorten messages and results")
    .option("--json", "print JSON")
    .action((id: string, options: ShowOptions, command: Command) =>
      withStore(command, (_, db) => show(db, id, options)),
    );
  sessions
    .command("export")
    .description("Print a whole conversation")
    .argument("[id]", "the conversation", DEFAULT_SESSION)
    .addOption(new Option("-f, --format <format>", "the format").choices(FORMATS).default("markdown"))
    .option("--background", "with its jobs, subagents and other background work")
    .action((id: string, { format, background }: { format: Format; background?: true }, command: Command) =>
      withStore(command, async (_, db) => {
        const lanes = requireLanes(db, id);
        for (const text of exported(db, background ? lanes : [id], format)) {
          if (!process.stdout.write(text)) await once(process.stdout, "drain");
        }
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

/** A conversation's lanes, or an error when there is nothing of it. */
function requireLanes(db: Database, id: string): string[] {
  const lanes = lanesOf(db, id);
  if (lanes.length > 0) return lanes;
  const hint = didYouMean(
    id,
    allSessions(db).map((session) => session.id),
  );
  throw new Error(`There is no conversation ${id}.${hint || " `nanobot sessions list` shows those that there are."}`);
}

function list(db: Database, json: boolean | undefined): void {
  const spend = new Map(totalsBy(db, "conversation", 0).map((totals) => [totals.name, totals]));
  const byId = new Map<string, { audience: string; messages: number; updatedAt: number; background: string[] }>();
  for (const { id, audience, messages, updatedAt } of allSessions(db)) {
    const [own = id] = id.split("#");
    const session = byId.get(own) ?? { audience, messages: 0, updatedAt, background: [] };
    if (own === id) Object.assign(session, { audience, messages });
    else session.background.push(id);
    byId.set(own, session);
  }
  const sessions = [...byId].map(([id, { updatedAt, ...session }]) => {
    const { requests = 0, dollars = 0, estimated = 0, unpriced = 0 } = spend.get(id) ?? {};
    return { id, ...session, updated: new Date(updatedAt), requests, dollars, estimated, unpriced };
  });
  if (json) return printJson(sessions);
  if (sessions.length === 0) return print("There are no conversations yet. Start one with: nanobot agent");
  const rows = sessions.map((session) => {
    const { id, audience, messages, updated } = session;
    return [id, audience.split(":")[0] ?? "", messages, formatCost(session), localTime(updated.getTime())];
  });
  print(columns(["ID", "AUDIENCE", "MESSAGES", "COST", "LAST ACTIVE"], rows));
}

function show(db: Database, id: string, { turns, turn, all, full, json }: ShowOptions): void {
  const beside = requireLanes(db, id).filter((lane) => lane !== id);
  const shown = turn ? [turn] : latestTurns(db, id, all ? Infinity : turns);
  function traceOf(wanted: number): Trace {
    const trace = traceTurn(db, id, wanted);
    if (!trace) throw new Error(`${id} has no turn ${wanted}. \`nanobot sessions show ${id} --all\` lists its turns.`);
    return trace;
  }
  if (json) return printJson(shown.map(traceOf));
  for (const wanted of shown) print(`${renderTrace(traceOf(wanted), full === true)}\n`);
  if (shown.length === 0) print(`${id} has no turns.`);
  if (beside.length > 0) warn(`Its background work is under: ${clip(beside.join(", "), 500)}`);
}

async function remove(config: Config, db: Database, ids: string[], yes: boolean | undefined): Promise<void> {
  for (const id of ids) {
    if (id.includes("#")) throw new UsageError(`${id} is a part of ${id.split("#")[0]}, and is deleted with it.`);
    requireLanes(db, id);
  }
  if (!yes) {
    if (!hasTerminal()) {
      throw new UsageError("Nothing was deleted: there is no terminal to ask on. To agree, add --yes.");
    }
    const message = `Delete ${ids.join(", ")}? This cannot be undone.`;
    if ((await askYesOrNo(message)) !== "yes") {
      throw new Error("Nothing was deleted.");
    }
  }
  for (const id of new Set(ids)) {
    const onWait = (lane: string): void =>
      warn(`Waiting for the turn in ${lane} to end. /stop in its chat ends it now.`);
    const { messages, jobs } = await deleteConversation(config, db, id, onWait);
    print(`Deleted ${id}, with ${counted(messages, "message")}.`);
    if (jobs > 0) warn("Its scheduled jobs still run. `nanobot cron list` shows them.");
  }
  for (const copy of await deleteFromCopies(config.paths.state, ids)) {
    warn(`${copy} could not be rewritten without it, and has been deleted.`);
  }
  if (!scrub(db)) {
    const log = `${config.paths.database}-wal`;
    throw new Error(
      `Traces remain in ${log}, which another program is reading. They go when nanobot and it have stopped.`,
    );
  }
}
