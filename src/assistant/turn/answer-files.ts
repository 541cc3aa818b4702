// The files that an answer names, to be sent with it.
import { callsOf, type AnyMessage } from "../../domain/messages.ts";
import type { Reply, Work } from "../../domain/work.ts";
import { isRecord } from "../../lib/text/keys.ts";
import { mayNameFiles, takeNamedFiles } from "../../tools/outgoing-files.ts";
import { resolveToolPath } from "../../tools/paths.ts";
import type { Assistant, Frontend } from "../assistant.ts";
import type { TurnContext } from "./context.ts";

/** Only these answers go to a chat. A subagent's keeps its markers, for the turn that passes its report on. */
const DELIVERED = new Set<Work["kind"]>(["message", "report", "job", "hook"]);

export function namesFiles(work: Work, answer: string): boolean {
  return DELIVERED.has(work.kind) && mayNameFiles(answer);
}

/** The answer without its markers, and the replies that follow it. */
export function withNamedFiles(
  { secrets }: Assistant,
  frontend: Frontend,
  work: Work,
  { policy, conversation }: TurnContext,
  answer: string,
): { text: string; followedBy: Reply[] } {
  const sender = { work, policy, maxUploadBytes: frontend.maxUploadBytes(work.origin.address) };
  const sent = justSent(conversation.latestTurn()).flatMap((given) => {
    try {
      return resolveToolPath(sender, given, "read");
    } catch {
      return [];
    }
  });
  const { text, replies } = takeNamedFiles(sender, secrets, answer, sent);
  return { text, followedBy: replies };
}

/** What the `message` tool has sent since any other tool ran, and so could have changed the file. */
function justSent(turn: AnyMessage[]): string[] {
  const failed = new Set(turn.flatMap((message) => (message.role === "tool" && message.failed ? message.callId : [])));
  const calls = turn.flatMap(callsOf).filter(({ id }) => !failed.has(id));
  return calls
    .slice(calls.findLastIndex(({ name }) => name !== "message") + 1)
    .flatMap(({ input }) => (isRecord(input) && Array.isArray(input.media) ? input.media.map(String) : []));
}
