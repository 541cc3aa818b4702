import type { TurnOutcome } from "../../agent/loop.ts";
import { withoutNoReply } from "../../agent/quiet.ts";
import type { TextFormat } from "../../domain/channel.ts";
import type { InboxEntry } from "../../store/inbox.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { endHeartbeat } from "../schedule/heartbeat.ts";
import { endRun } from "../schedule/runs.ts";
import { forgetReportedTask, settleTask } from "../schedule/subagents.ts";

/** Sends an outcome where it belongs. Runs in the transaction that takes the entry out of the inbox. */
export function settle(assistant: Assistant, sink: WorkSink, { id, work }: InboxEntry, outcome: TurnOutcome): void {
  const { db, log } = assistant;
  const { origin } = work;
  const failed = outcome.kind === "failed";
  const text = outcome.kind === "answered" ? outcome.text : failed ? outcome.reason : "";
  log[failed ? "warn" : "info"](
    { conversation: origin.conversation, work: work.kind, ...(failed && { reason: text }) },
    outcome.kind,
  );
  const reply = (words: string, format?: TextFormat): void =>
    sink.frontend.post(origin, { kind: failed ? "failure" : "answer", text: words, format }, id);
  switch (work.kind) {
    case "message":
      return reply(text);
    case "command":
      return reply(text, "notice");
    case "report":
      // The subagent's work is kept, although the user wants no answer now.
      if (outcome.kind === "stopped") sink.submit({ ...work, kind: "note" });
      else forgetReportedTask(db, work);
      if (!failed) return reply(withoutNoReply(text));
      // The model cannot pass the report on, so the user gets it as it is.
      return reply(work.text.endsWith(text) ? work.text : `${work.text}\n\n${text}`, "markdown");
    case "task":
      return settleTask(db, sink, work, outcome);
    case "job":
      return endRun(assistant, sink, origin, work.run, outcome);
    case "heartbeat":
      return endHeartbeat(assistant, sink, origin, outcome);
    case "note":
      return forgetReportedTask(db, work);
    case "memory":
      return;
  }
}
