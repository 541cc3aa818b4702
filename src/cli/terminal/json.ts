// `nanobot agent --json`: keeps a record of a one-shot.
import { callsOf } from "../../domain/messages.ts";
import type { Reply } from "../../domain/work.ts";
import type { SessionUsage } from "../../manage/terminal/types.ts";
import type { Output } from "./output.ts";

interface CallRecord {
  name: string;
  input: unknown;
  failed: boolean;
}

export interface JsonRecord extends Output {
  /** `used` is missing when the gateway has stopped in the middle. */
  finish(session: string, used: SessionUsage | undefined, interrupted: boolean): object;
}

export function jsonRecord(): JsonRecord {
  const replies: Reply[] = [];
  const calls = new Map<string, CallRecord>();
  const said = (...kinds: Reply["kind"][]): string[] =>
    replies.flatMap(({ kind, text }) => (kinds.includes(kind) && text) || []);

  return {
    post: (reply) => void replies.push(reply),
    startTurn() {},
    show(event) {
      if (event.type !== "message") return;
      const { message } = event;
      // A call counts as failed until its result says otherwise.
      for (const { id, name, input } of callsOf(message)) calls.set(id, { name, input, failed: true });
      if (message.role !== "tool") return;
      const answered = calls.get(message.callId);
      if (answered) answered.failed = message.failed;
    },
    endTurn() {},
    close() {},
    finish(session, used, interrupted) {
      const error = said("failure").join("\n") || undefined;
      return {
        outcome: interrupted ? "stopped" : error ? "failed" : "answered",
        answer: said("answer").join("\n"),
        error,
        session,
        notices: said("notice", "message"),
        toolCalls: [...calls.values()],
        ...used,
      };
    },
  };
}
