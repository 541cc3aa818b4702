// What each kind of work does when its time has come (`dispatchWork`), and where its outcome goes (`finishWork`).
import type { TurnFailure } from "../../agent/failure.ts";
import type { TurnOutcome } from "../../agent/loop.ts";
import { withoutNoReply } from "../../agent/quiet.ts";
import { turnHeader, workContent } from "../../context/user-turn.ts";
import type { TextFormat } from "../../domain/channel.ts";
import { laneOf, type Origin, type Work, type Reply } from "../../domain/work.ts";
import { removeEntry, type InboxEntry } from "../../store/inbox.ts";
import type { Assistant, Queue, WorkSink } from "../assistant.ts";
import { runChatCommand, unknownCommand } from "../commands/commands.ts";
import { Conversation } from "../history/conversation.ts";
import { tidyIfDue } from "../memory/due.ts";
import { endHeartbeat } from "../schedule/heartbeat.ts";
import { endHookRun } from "../schedule/hooks.ts";
import { endRun } from "../schedule/runs.ts";
import { reportOnTask } from "../schedule/subagents.ts";
import { presetOf } from "../turn/context.ts";
import { takeTurn, type TurnRequest } from "../turn/turn.ts";
import { tellOfExpiredLogins } from "./expired-logins.ts";
import { postponeMemorySave, resumeMemorySave } from "./postponed-memory.ts";

/** Does one piece of work, under its lane's lock. All but a command, a note or tidying is a turn. */
export async function dispatchWork(assistant: Assistant, queue: Queue, request: TurnRequest): Promise<TurnOutcome> {
  const [entry, ...joined] = request.entries;
  const { work } = entry;
  if (work.kind === "command") {
    return { kind: "answered", text: await runChatCommand(assistant, queue, work, entry, request.signal) };
  }
  if (work.kind === "note") {
    appendNote(assistant, entry, work);
    return { kind: "answered", text: "" };
  }
  if (work.kind === "memory" && work.tidies) {
    const { tidyMemory } = await import("../memory/tidy.ts");
    return { kind: "answered", text: await tidyMemory(assistant, work.origin, work.tidies, request.signal) };
  }
  if (work.kind === "message" && work.client?.plain) {
    const { answerPlainly } = await import("../turn/plain.ts");
    return answerPlainly(assistant, work, work.client, request);
  }
  // The API has no chat commands.
  const mayBeCommand = work.kind === "message" && !work.client && joined.length === 0;
  const mistake = mayBeCommand ? await unknownCommand(assistant, work) : undefined;
  if (mistake) return { kind: "failed", reason: mistake };
  const outcome = await takeTurn(assistant, queue, request);
  if (outcome.kind === "answered") tidyIfDue(assistant, queue, work);
  return outcome;
}

/** The note leaves the inbox in the same transaction, so that a crash cannot put it into the history twice. */
function appendNote({ config, db, secrets }: Assistant, { id, at }: InboxEntry, work: Work & { kind: "note" }): void {
  const content = [
    turnHeader(work, at, config.agents.defaults.timezone),
    ...workContent({ ...work, text: secrets.mask(work.text) }),
  ];
  db.transaction(() => {
    new Conversation(db, laneOf(work), work.origin.audience).begin({ role: "user", content });
    removeEntry(db, id);
  });
}

/** Sends an outcome where it belongs. It runs in the transaction that takes the entry out of the inbox. */
export function finishWork(assistant: Assistant, sink: WorkSink, entry: InboxEntry, outcome: TurnOutcome): void {
  routeOutcome(assistant, sink, entry, outcome);
  tellOfExpiredLogins(assistant, sink, entry.work);
  if (outcome.kind !== "answered") return;
  for (const reply of outcome.followedBy ?? []) sink.frontend.post(entry.work.origin, reply);
}

function routeOutcome(assistant: Assistant, sink: WorkSink, { id, work }: InboxEntry, outcome: TurnOutcome): void {
  const { origin } = work;
  const failed = outcome.kind === "failed";
  const text = outcome.kind === "answered" ? outcome.text : failed ? outcome.reason : "";
  assistant.log[failed ? "warn" : "info"](
    { conversation: origin.conversation, work: work.kind, ...(failed && { reason: text }) },
    outcome.kind,
  );
  const cause = failed ? causeOf(outcome) : undefined;
  const reply = (words: string, format?: TextFormat): void =>
    sink.frontend.post(
      origin,
      { kind: failed ? "failure" : "answer", text: words, format, ...(cause && { cause }) },
      id,
    );
  const isMessageOrSave = work.kind === "message" || work.kind === "memory";
  if (isMessageOrSave && outcome.kind === "answered") resumeMemorySave(assistant, sink, origin);
  switch (work.kind) {
    case "message":
      return reply(failed && outcome.cause === "access" ? withModelDefaultHint(assistant, origin, text) : text);
    case "command":
      return reply(text, "notice");
    case "report":
      // The user wants no answer now, but the subagent's result still goes into the history.
      if (outcome.kind === "stopped") sink.submit({ ...work, kind: "note" });
      if (!failed) return reply(withoutNoReply(text));
      // The model cannot pass the report on, so the user gets it as it is.
      return reply(work.text.endsWith(text) ? work.text : `${work.text}\n\n${text}`, "markdown");
    case "task":
      return sink.submit(reportOnTask(work, outcome));
    case "job":
      return endRun(assistant, sink, origin, work.run, outcome);
    case "hook":
      return endHookRun(assistant, sink, origin, outcome);
    case "heartbeat":
      return endHeartbeat(assistant, sink, origin, outcome);
    case "memory":
      if (failed) postponeMemorySave(assistant, work, outcome);
      else if (work.tidies && text) sink.frontend.post(origin, { kind: "notice", text });
      return;
    case "note":
      return;
  }
}

function causeOf({ overflowed, declined, cause }: TurnFailure): Reply["cause"] {
  return overflowed ? "overflow" : declined ? "declined" : cause;
}

/** A missing or refused key cannot be mended from a phone, but a preset that `/model` chose can be left there. */
function withModelDefaultHint({ config, db }: Assistant, { conversation, byOwner }: Origin, reason: string): string {
  const canGoBack = byOwner && presetOf(config, db, conversation) !== undefined;
  return canGoBack ? `${reason}\n\nTo go back to the usual model, send \`/model default\`.` : reason;
}
