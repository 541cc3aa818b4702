import type { Outcome } from "../agent/loop.ts";
import type { Entry } from "../store/inbox.ts";
import type { Assistant } from "./assistant.ts";
import type { Desk } from "./scope.ts";

/** Sends an outcome where it belongs. Runs in the transaction that takes the entry out of the inbox. */
export function settle({ log }: Assistant, { outlet, submit }: Desk, { id, work }: Entry, outcome: Outcome): void {
  const { origin } = work;
  const text = outcome.kind === "answered" ? outcome.text : outcome.kind === "failed" ? outcome.reason : "";
  log[outcome.kind === "failed" ? "warn" : "info"](
    { conversation: origin.conversation, work: work.kind, ...(outcome.kind === "failed" && { reason: text }) },
    outcome.kind,
  );
  switch (work.kind) {
    case "message":
    case "command":
    case "report":
      return outlet.post(origin, { kind: outcome.kind === "failed" ? "failure" : "answer", text }, id);
    case "task":
      if (outcome.kind === "stopped") return;
      return submit({
        kind: "report",
        origin,
        text: `The task "${work.label}" ${outcome.kind === "failed" ? "failed" : "is done"}:\n${text}`,
      });
    case "job":
    case "heartbeat":
    case "memory":
    case "note":
      return;
  }
}
