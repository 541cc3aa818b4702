// How a conversation learns what became of a task that it gave to a subagent.
import type { TurnOutcome } from "../../agent/loop.ts";
import { withoutNoReply } from "../../agent/quiet.ts";
import type { Work } from "../../domain/work.ts";

const STOPPED = "was interrupted by the user, and may be partly done. No report will come.";
const LOST = "was interrupted when nanobot stopped, and may be partly done. No report will come.";

/** A report gets an answer from the model. A task that was cut off needs none, so it becomes a note. */
export function reportOnTask({ origin, label }: Work & { kind: "task" }, ending: TurnOutcome | { kind: "lost" }): Work {
  const telling = (kind: "report" | "note", what: string): Work => ({
    kind,
    origin,
    text: `The task "${label}" ${what}`,
  });
  switch (ending.kind) {
    case "lost":
      return telling("note", LOST);
    case "stopped":
      return telling("note", STOPPED);
    case "failed":
      return telling("report", `failed:\n${ending.reason}`);
    case "answered": {
      const said = withoutNoReply(ending.text);
      return telling("report", said ? `is done:\n${said}` : "is done, and has nothing to report.");
    }
  }
}
