import { basename, dirname } from "node:path";
import type { Assistant } from "../../assistant/assistant.ts";
import { callsOf } from "../../domain/messages.ts";
import type { Origin, Reply } from "../../domain/work.ts";
import { entriesOf } from "../../store/inbox.ts";
import { totalsBy } from "../../store/requests.ts";
import { skillsLoadedSince } from "../../store/skill-loads.ts";
import { type View, wordsOf } from "./view.ts";

interface CallRecord {
  name: string;
  input: unknown;
  failed: boolean;
}

/** Keeps a record of a one-shot, and hands it to `report` at the end. Usage and cost include its subagents. */
export function jsonView(
  { db, secrets }: Assistant,
  { conversation }: Origin,
  report: (record: object) => void,
  interrupted: AbortSignal,
): View {
  const started = Date.now();
  const replies: Reply[] = [];
  const calls = new Map<string, CallRecord>();
  let firstTurn: number | undefined;
  const said = (...kinds: Reply["kind"][]): string[] =>
    replies.flatMap((reply) => (kinds.includes(reply.kind) && wordsOf(reply)) || []);
  const masked = (input: unknown): unknown =>
    JSON.parse(JSON.stringify(input, (_, value: unknown) => (typeof value === "string" ? secrets.mask(value) : value)));

  return {
    post: (_origin, reply) => void replies.push(reply),
    watch: ({ id }) => ({
      show(event) {
        if (event.type !== "message") return;
        const { message } = event;
        for (const call of callsOf(message)) {
          calls.set(call.id, { name: call.name, input: masked(call.input), failed: true });
        }
        if (message.role !== "tool") return;
        const answered = calls.get(message.callId);
        if (answered) answered.failed = message.failed;
      },
      end: () => void (firstTurn ??= entriesOf(db, conversation).find((entry) => entry.id === id)?.turn),
    }),
    close() {
      const error = said("failure").join("\n") || undefined;
      const paths = firstTurn === undefined ? [] : skillsLoadedSince(db, conversation, firstTurn);
      const totals = totalsBy(db, "conversation", started).find(({ name }) => name === conversation);
      const { requests = 0, input = 0, output = 0, cacheRead = 0, cacheWrite = 0, dollars = 0 } = totals ?? {};
      report({
        outcome: interrupted.aborted ? "stopped" : error ? "failed" : "answered",
        answer: said("answer").join("\n"),
        error,
        session: conversation,
        notices: said("notice", "message"),
        skills: paths.toReversed().map((path) => basename(dirname(path))),
        toolCalls: [...calls.values()],
        usage: { requests, input, output, cacheRead, cacheWrite },
        costUsd: dollars,
        costEstimated: Boolean(totals?.estimated),
      });
    },
  };
}
