import type { TurnOutcome } from "../../agent/loop.ts";
import { turnHeader, workContent } from "../../context/user-turn.ts";
import { laneOf } from "../../domain/work.ts";
import { removeEntry } from "../../store/inbox.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { runChatCommand, unknownCommand } from "../commands/commands.ts";
import { Conversation } from "../history/conversation.ts";
import { answer, type TurnRequest } from "../turn/turn.ts";

/** Does one piece of work, under its lane's lock. Commands and notes need no model. */
export async function perform(assistant: Assistant, queue: Queue, sitting: TurnRequest): Promise<TurnOutcome> {
  const { config, db, secrets } = assistant;
  const [{ id, work, at }, more] = sitting.entries;
  if (work.kind === "command") return { kind: "answered", text: await runChatCommand(assistant, queue, work, id) };
  if (work.kind === "note") {
    const content = [
      turnHeader(work, at, config.agents.defaults.timezone),
      ...workContent({ ...work, text: secrets.mask(work.text) }),
    ];
    db.transaction(() => {
      new Conversation(db, laneOf(work), work.origin.audience).begin({ role: "user", content });
      removeEntry(db, id);
    });
    return { kind: "answered", text: "" };
  }
  const mistake = work.kind === "message" && !more ? await unknownCommand(assistant, work) : undefined;
  return mistake ? { kind: "failed", reason: mistake } : answer(assistant, queue, sitting);
}
