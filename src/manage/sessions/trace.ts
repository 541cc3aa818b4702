// What happened in a turn, from the record alone.
import { callsOf, type AnyMessage } from "../../domain/messages.ts";
import type { Via } from "../../domain/skill.ts";
import type { Database } from "../../store/database.ts";
import type { Totals } from "../../store/requests.ts";
import { loadsInTurn, spendInTurn, streamMessages } from "../../store/sessions.ts";

export type Step =
  | { kind: "user" | "assistant" | "note"; text: string }
  /** The last three are absent while the call has no result. */
  | { kind: "call"; tool: string; input: unknown; result?: string; failed?: boolean; ms?: number };

export interface Trace {
  turn: number;
  time: string;
  ms: number;
  skills: { name: string; via: Via }[];
  steps: Step[];
  /** For each model. */
  spend: (Totals & { ms: number })[];
}

/** Undefined when the conversation has no such turn. */
export function traceTurn(db: Database, conversation: string, turn: number): Trace | undefined {
  const steps: Step[] = [];
  const calls = new Map<string, Step>();
  let began: number | undefined;
  let previous: number | undefined;
  for (const stored of streamMessages(db, conversation, turn, 20)) {
    if (stored.turn !== turn) break;
    const { at, message } = stored;
    if (message.role === "tool") {
      const outcome = { result: wordsOf(message), failed: message.failed, ms: at - (previous ?? at) };
      Object.assign(calls.get(message.callId) ?? {}, outcome);
    } else if (wordsOf(message)) {
      steps.push({ kind: isNote(message) ? "note" : message.role, text: wordsOf(message) });
    }
    for (const { id, name, input } of callsOf(message)) {
      const step: Step = { kind: "call", tool: name, input };
      calls.set(id, step);
      steps.push(step);
    }
    began ??= at;
    previous = at;
  }
  if (began === undefined) return undefined;
  const [skills, spend] = [loadsInTurn(db, conversation, turn), spendInTurn(db, turn)];
  return { turn, time: new Date(began).toISOString(), ms: (previous ?? began) - began, skills, steps, spend };
}

/** Nobody said it: it is a report, or advice to the model. */
export function isNote({ role, content }: AnyMessage): boolean {
  return role === "user" && content.every((block) => block.type === "text" && block.note);
}

export function wordsOf(message: AnyMessage): string {
  const pieces = message.content.flatMap((block) => {
    if (block.type === "image") return "[image]";
    return block.type === "text" && (!block.note || isNote(message)) ? block.text : [];
  });
  return pieces.join("\n\n");
}
