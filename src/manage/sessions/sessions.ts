// Lists conversations, and traces what happened in their turns from the stored messages.
import type { Config } from "../../config/config.ts";
import { findSecrets, maskedCopy } from "../../config/secrets.ts";
import { callsOf, type AnyMessage } from "../../domain/messages.ts";
import type { Via } from "../../domain/skill.ts";
import type { Audience } from "../../domain/work.ts";
import { NotFoundError } from "../../lib/errors.ts";
import { isRecord } from "../../lib/text/keys.ts";
import { didYouMean } from "../../lib/text/suggest.ts";
import { hostsOfCommands, type HostUse } from "../../store/contacts.ts";
import type { Database } from "../../store/database.ts";
import { totalsBy, type Cost, type Totals } from "../../store/requests.ts";
import { allSessions, lanesOf, loadsInTurn, spendInTurn, streamMessages, turnsBefore } from "../../store/sessions.ts";

export interface ConversationSummary extends Cost {
  id: string;
  audience: Audience;
  messages: number;
  /** The lanes of its jobs, subagents and other background work, such as `cli:direct#memory`. */
  background: string[];
  updated: Date;
}

/** Every conversation with what it has cost, the most recently active first. */
export function listConversations(db: Database): ConversationSummary[] {
  const spend = new Map(totalsBy(db, "conversation", 0).map((totals) => [totals.name, totals]));
  const byId = new Map<string, ConversationSummary>();
  for (const { id: lane, audience, messages, updatedAt } of allSessions(db)) {
    const [id = lane] = lane.split("#");
    const { requests = 0, dollars = 0, estimated = 0, unpriced = 0 } = spend.get(id) ?? {};
    const cost = { requests, dollars, estimated, unpriced };
    const summary = byId.get(id) ?? {
      id,
      audience,
      messages: 0,
      background: [],
      updated: new Date(updatedAt),
      ...cost,
    };
    if (lane === id) Object.assign(summary, { audience, messages });
    else summary.background.push(lane);
    byId.set(id, summary);
  }
  return [...byId.values()];
}

/** A conversation's lanes. Throws if there is no such conversation. */
export function requireLanes(db: Database, id: string): string[] {
  const lanes = lanesOf(db, id);
  if (lanes.length > 0) return lanes;
  const known = allSessions(db).map((session) => session.id);
  const hint = didYouMean(id, known) || " `nanobot sessions list` shows those that there are.";
  throw new NotFoundError(`There is no conversation ${id}.${hint}`);
}

export interface ConversationTrace {
  /** The oldest first. Each is read when it is reached, so a long conversation is never in memory at once. */
  turns: Iterable<TurnTrace>;
  /** The lanes of its background work, which can be traced in the same way. */
  background: string[];
}

/** Traces turns by their ids, or the `latest` so many, which may be Infinity. */
export function traceConversation(
  config: Config,
  db: Database,
  id: string,
  which: { turn: number } | { turns: number[] } | { latest: number },
): ConversationTrace {
  const background = requireLanes(db, id).filter((lane) => lane !== id);
  const ids =
    "latest" in which ? turnsBefore(db, id, Infinity, which.latest) : "turn" in which ? [which.turn] : which.turns;
  const secrets = findSecrets(config);
  function* turns(): Generator<TurnTrace> {
    for (const turn of ids) yield maskedCopy(traceTurn(db, id, turn), secrets);
  }
  return { turns: turns(), background };
}

export type TraceStep =
  | { kind: "user" | "assistant" | "note"; text: string }
  /** `result`, `failed` and `ms` are absent while the call has no result, and `hosts` unless a command reached any. */
  | { kind: "call"; tool: string; input: unknown; result?: string; failed?: boolean; ms?: number; hosts?: HostUse[] };

export interface TurnTrace {
  turn: number;
  time: string;
  ms: number;
  skills: { name: string; via: Via }[];
  steps: TraceStep[];
  /** For each model. */
  spend: (Totals & { ms: number })[];
}

function traceTurn(db: Database, conversation: string, turn: number): TurnTrace {
  const steps: TraceStep[] = [];
  const calls = new Map<string, TraceStep>();
  const reached = hostsOfCommands(db, conversation, turn);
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
      // The model may have spelled the argument in another way, such as `cmd`.
      const values: unknown[] = isRecord(input) ? Object.values(input) : [];
      const hosts = reached
        .filter((each) => each.message === stored.id && values.includes(each.command))
        .map(({ host, keys, refused }) => ({ host, keys, refused }));
      const step: TraceStep = { kind: "call", tool: name, input, ...(hosts.length > 0 && { hosts }) };
      calls.set(id, step);
      steps.push(step);
    }
    began ??= at;
    previous = at;
  }
  if (began === undefined) {
    throw new NotFoundError(
      `${conversation} has no turn ${turn}. \`nanobot sessions show ${conversation} --all\` lists its turns.`,
    );
  }
  const [skills, spend] = [loadsInTurn(db, conversation, turn), spendInTurn(db, turn)];
  return { turn, time: new Date(began).toISOString(), ms: (previous ?? began) - began, skills, steps, spend };
}

/** Whether nanobot wrote this user-role message itself, such as a subagent's report or advice to the model. */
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
