// Finds the turns that a skill might learn from. It asks no model, so a quiet day costs nothing.
import { dirname } from "node:path";
import { callsOf, isAnswer, textOf, type ToolCall } from "../../../domain/messages.ts";
import type { Occasion } from "../../../domain/proposal.ts";
import type { Skill } from "../../../domain/skill.ts";
import { HOUR_MS } from "../../../lib/durations.ts";
import { isRecord } from "../../../lib/text/keys.ts";
import { terms } from "../../../lib/text/terms.ts";
import type { Database } from "../../../store/database.ts";
import { messagesFrom } from "../../../store/messages.ts";
import { loadsUpTo, ownerTurnsAfter, turnBefore, type OwnerTurn } from "../../../store/owner-turns.ts";

/** The tools with which a job is done, as against those that only look at files or at the assistant's own state. */
const WORKING_TOOLS = new Set(["exec", "web_fetch", "mcp"]);
/** The fewest tool calls that count as a procedure. */
const MIN_STEPS = 2;
/** The share of their words that two turns' calls must have in common, to be the same procedure. */
const MIN_OVERLAP = 0.5;
/** Within one conversation, a repeat that comes sooner is the same piece of work going on. */
const SAME_WORK_MS = HOUR_MS;
const MAX_COMPARED_CHARS = 2000;

export interface Moment {
  /** A `correction` is so far only a message that follows a skill's result. A model must say whether it corrects it. */
  occasion: Occasion;
  /** The SKILL.md that was followed. Absent for a repetition. */
  path?: string;
  /** For a correction the turn that was corrected, and for a repetition the first time. */
  earlier?: OwnerTurn;
  turn: OwnerTurn;
}

/** The SKILL.md that a turn followed. */
type SkillIn = (turn: OwnerTurn) => string | undefined;

/** Corrections first, since the owner has said what they want, and within each kind the latest first. */
export function findMoments(db: Database, turns: OwnerTurn[], alwaysOn: Skill[]): Moment[] {
  const skillIn: SkillIn = (turn) => skillUsedIn(db, turn, alwaysOn);
  const answered = turns.filter(isAnsweredRequest).toReversed();
  return [
    ...answered.flatMap((turn) => followUpIn(db, turn, skillIn) ?? []),
    ...answered.flatMap((turn) => workaroundIn(turn, skillIn) ?? []),
    ...repetitionsIn(db, answered, skillIn),
  ];
}

/** The owner's own words in a turn, without what they forwarded. */
export function requestOf({ messages }: OwnerTurn): string {
  const blocks = messages.flatMap((message) => (message.role === "user" ? message.content : []));
  return textOf({ content: blocks.filter((block) => block.type === "text" && block.by === undefined) });
}

export function answerOf({ messages }: OwnerTurn): string {
  const last = messages.at(-1);
  return last && isAnswer(last) ? textOf(last) : "";
}

function isAnsweredRequest(turn: OwnerTurn): boolean {
  return requestOf(turn).trim() !== "" && answerOf(turn) !== "";
}

/** A turn need not load a skill that is always on, or that an earlier turn has loaded. It then names its folder. */
function skillUsedIn(db: Database, turn: OwnerTurn, alwaysOn: Skill[]): string | undefined {
  const inputs = turn.messages.flatMap(callsOf).map(inputOf);
  const isNamed = (path: string): boolean => inputs.some((input) => input.includes(`${dirname(path)}/`));
  const loads = loadsUpTo(db, turn);
  const ownLoads = loads.filter((load) => load.turn === turn.id);
  return (
    ownLoads.find(({ path }) => isNamed(path)) ??
    ownLoads[0] ??
    [...loads, ...alwaysOn].find(({ path }) => isNamed(path))
  )?.path;
}

function followUpIn(db: Database, turn: OwnerTurn, skillIn: SkillIn): Moment | undefined {
  const id = turnBefore(db, turn);
  if (id === undefined) return undefined;
  const stored = messagesFrom(db, turn.conversation, id, turn.id - id).filter((each) => each.turn === id);
  const earlier = {
    id,
    conversation: turn.conversation,
    at: stored[0]?.at ?? 0,
    messages: stored.map(({ message }) => message),
  };
  const path = isAnsweredRequest(earlier) ? skillIn(earlier) : undefined;
  return path ? { occasion: "correction", path, earlier, turn } : undefined;
}

function workaroundIn(turn: OwnerTurn, skillIn: SkillIn): Moment | undefined {
  const steps = stepsOf(turn);
  const failedAt = steps.findIndex(({ failed }) => failed);
  const failure = steps[failedAt];
  // If the very same call succeeded later, the failure was temporary, and the skill is not at fault.
  const isWorkedRound =
    failure && steps.slice(failedAt + 1).some(({ failed, input }) => !failed && input !== failure.input);
  const path = isWorkedRound ? skillIn(turn) : undefined;
  return path ? { occasion: "workaround", path, turn } : undefined;
}

function repetitionsIn(db: Database, turns: OwnerTurn[], skillIn: SkillIn): Moment[] {
  const procedures = (among: OwnerTurn[]): { turn: OwnerTurn; words: Set<string> }[] =>
    among.flatMap((turn) => {
      const steps = stepsOf(turn);
      if (steps.length < MIN_STEPS || steps.at(-1)?.failed || skillIn(turn)) return [];
      const inputs = steps.map(({ input }) => input.slice(0, MAX_COMPARED_CHARS));
      return { turn, words: new Set(terms(inputs.join("\n"))) };
    });
  const fresh = procedures(turns);
  const known = fresh.length > 0 ? procedures(ownerTurnsAfter(db, 0).filter(isAnsweredRequest)) : [];
  return fresh.flatMap(({ turn, words }): Moment | [] => {
    const isApart = (other: OwnerTurn): boolean =>
      other.id < turn.id && (other.conversation !== turn.conversation || turn.at - other.at > SAME_WORK_MS);
    const first = known.findLast((other) => isApart(other.turn) && overlap(words, other.words) >= MIN_OVERLAP);
    return first ? { occasion: "repetition", earlier: first.turn, turn } : [];
  });
}

function overlap(a: Set<string>, b: Set<string>): number {
  const shared = [...a].filter((word) => b.has(word)).length;
  return shared / (a.size + b.size - shared);
}

function stepsOf({ messages }: OwnerTurn): { input: string; failed: boolean }[] {
  const failures = new Set(messages.map((message) => message.role === "tool" && message.failed && message.callId));
  const calls = messages.flatMap(callsOf).filter(({ name }) => WORKING_TOOLS.has(name));
  return calls.map((call) => ({ input: inputOf(call), failed: failures.has(call.id) }));
}

function inputOf({ input }: ToolCall): string {
  const values = isRecord(input) ? Object.values(input) : [input];
  return values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join(" ");
}
