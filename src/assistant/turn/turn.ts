import { runTurn, type TurnOutcome, type TurnEvent } from "../../agent/loop.ts";
import { EMPTY_REPLY, withoutNoReply, withQuietReplies } from "../../agent/quiet.ts";
import { isTerminal } from "../../domain/channel.ts";
import { callsOf, isAnswer, textOf, type AnyMessage } from "../../domain/messages.ts";
import { ModelError, type Prompt } from "../../domain/model.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { isBackground, laneOf, type Origin, type Work } from "../../domain/work.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { removeEntry, setAttempts, setTurn } from "../../store/inbox.ts";
import { bindTool } from "../../tools/bind.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { compact, needsCompaction } from "../history/compaction.ts";
import { Conversation } from "../history/conversation.ts";
import { dropOldImages, withHistoryRepair } from "../history/repair.ts";
import { transcribe } from "../history/transcript.ts";
import { prepareTurn, type TurnContext } from "./context.ts";
import { saidAlongTheWay } from "./earlier-text.ts";
import { midTurnMessages, withBacklog, withinWindow, type Entries } from "./gather.ts";
import { maskedEvents } from "./masked-events.ts";
import { withSlowNotice } from "./patience.ts";
import { loadedSkills, recordLoad, scopeOf } from "./scope.ts";
import { composeUserTurn } from "./user-message.ts";

const MAX_SKILLS_RECALLED = 10;
const MEMORY_STEPS = 8;
/** The share of the context window that one turn of saving memory reads. */
const MEMORY_SHARE = 0.4;

export interface TurnRequest {
  /** The entry, and the rest of its album or long paste. */
  entries: Entries;
  show(event: TurnEvent): void;
  signal: AbortSignal;
}

/** Takes one inbox entry through a turn, from wherever the store says that it had got to. */
export async function answer(assistant: Assistant, sink: WorkSink, sitting: TurnRequest): Promise<TurnOutcome> {
  const { config, db, secrets } = assistant;
  const { entries, signal } = sitting;
  const { frontend } = sink;
  const began = Date.now();
  const [entry] = entries;
  const { work } = entry;
  const conversation = new Conversation(db, laneOf(work), work.origin.audience);
  const resumed = entry.turn !== undefined && entry.turn === conversation.turn;
  const last = resumed ? conversation.window.at(-1)?.message : undefined;
  if (last && isAnswer(last)) return { kind: "answered", text: wholeAnswer(conversation, textOf(last)) };
  // A further attempt at a job sees the steps that the failed one took, so that it does not repeat them.
  const goesOn =
    work.kind === "job" && work.resumes && conversation.window.some(({ message }) => message.role === "tool");
  if (!resumed && !goesOn && isBackground(work)) conversation.reset();
  // A finished call is progress, and earlier crashes are then forgiven. But not if a call may be what caused them.
  const forgives = !(resumed && conversation.closeCalls());

  const stage = await prepareTurn(assistant, work, conversation, signal);
  const notify = (text: string): void => {
    if (!isBackground(work)) frontend.post(work.origin, { kind: "notice", text });
  };

  /** Moves entries from the inbox into the history, in one step. The turn's own entry stays until it is answered. */
  async function hear(waiting: Entries): Promise<void> {
    const heard = withinWindow(waiting, stage.model.contextWindow);
    const opens = heard[0] === entry;
    const turn = await composeUserTurn(assistant, stage, { entries: heard, opens }, frontend, signal);
    const { message, invoked, changes, problems } = turn;
    if (turn.empty && opens) throw new Error(problems.join("\n"));
    await conversation.write(() => {
      if (opens) setTurn(db, entry.id, conversation.begin(message));
      else conversation.append(message);
      conversation.update({ ...stage.prefix.changes, ...changes });
      for (const { skill, via } of invoked) recordLoad(assistant, stage, work, skill, via);
      for (const { id } of heard) if (id !== entry.id) removeEntry(db, id);
      problems.forEach(notify);
    });
    stage.prefix.changes = {};
  }

  const current = (): Prompt => ({
    system: stage.prefix.system,
    tools: stage.offered,
    messages: conversation.messages(),
  });

  /** Returns whether anything left the context. */
  async function compactHistory(overflowed: boolean): Promise<boolean> {
    const skills = loadedSkills(assistant, stage)
      .slice(0, MAX_SKILLS_RECALLED)
      .map(({ path }) => path);
    const summarisers = await stage.summarisers();
    const gone = await compact(conversation, { summarisers, loadedSkills: skills, overflowed, signal });
    if (gone.length === 0) return false;
    if (!isBackground(work)) remember(sink, work.origin, gone, summarisers[0]?.contextWindow ?? stage.contextWindow);
    stage.renewPrefix();
    return true;
  }

  async function shrink(contextWindow = Infinity): Promise<Prompt | undefined> {
    if (contextWindow >= stage.contextWindow) return (await compactHistory(true)) ? current() : undefined;
    // The window is smaller than we thought, and a system prompt that is sized for it may be all that it takes.
    stage.renewPrefix(contextWindow);
    warnOnce(assistant, stage, work, notify);
    return current();
  }

  let canSummarise = true;
  async function prompt(): Promise<Prompt> {
    const [late, ...later] =
      conversation.window.at(-1)?.message.role === "tool" ? midTurnMessages(db, entry, began) : [];
    if (late) await hear([late, ...later]);
    dropOldImages(conversation);
    const prefixTokens = estimateTokens(stage.prefix.system + JSON.stringify(stage.offered));
    if (canSummarise && needsCompaction(conversation, stage.contextWindow, prefixTokens)) {
      // The prompt still fits, so while no model can write a summary the turn goes on with all of its history.
      await compactHistory(false).catch((error: unknown) => {
        if (!(error instanceof ModelError)) throw error;
        canSummarise = false;
      });
    }
    return current();
  }

  const show = maskedEvents(secrets, sitting.show);
  async function record(event: TurnEvent): Promise<void> {
    if (event.type === "message") {
      const { message, usage } = event;
      const store = (): void => {
        conversation.append(message, usage);
        if (message.role === "tool" && forgives) setAttempts(db, entry.id, 1);
      };
      // Not even a power cut may make us forget a call that has started.
      await conversation.write(store, callsOf(message).length > 0 ? "durably" : "transaction");
    }
    show(event);
  }

  if (resumed) {
    conversation.update(stage.prefix.changes);
    stage.prefix.changes = {};
    // A turn starts over when a forward follows the comment that began it.
    const [, forward, ...more] = entries;
    if (forward && last?.role === "user") await hear([forward, ...more]);
  } else await hear(withBacklog(db, entries));
  warnOnce(assistant, stage, work, notify);

  const scope = scopeOf(assistant, stage, work, sink, signal);
  const asked = isBackground(work) ? withQuietReplies(stage.model) : withSlowNotice(stage.model, notify);
  const model = withHistoryRepair(asked, conversation, { shrink, notify });
  const tools = stage.tools.map((tool) => bindTool(tool, scope, secrets));
  const maxSteps = work.kind === "memory" ? MEMORY_STEPS : config.agents.defaults.maxToolIterations;
  const outcome = await runTurn({ model, tools, prompt, maxSteps, signal }, record);
  if (outcome.kind === "answered") return { ...outcome, text: wholeAnswer(conversation, outcome.text) };
  // What the model had already answered must not go down with the turn.
  const said = outcome.kind === "failed" && !isBackground(work) ? saidAlongTheWay(conversation.latestTurn(), "") : [];
  if (said.length > 0) {
    await db.whenWritable(() => frontend.post(work.origin, { kind: "message", text: said.join("\n\n") }));
  }
  return outcome;
}

/** The turn's last text, after whatever part of the answer the model gave beside its tool calls. */
function wholeAnswer(conversation: Conversation, closing: string): string {
  // A model that ends with no words may have said everything already. One that writes NO_REPLY wants nothing sent.
  if (closing === EMPTY_REPLY) return saidAlongTheWay(conversation.latestTurn(), "").join("\n\n") || closing;
  if (!withoutNoReply(closing)) return closing;
  return [...saidAlongTheWay(conversation.latestTurn(), closing), closing].join("\n\n");
}

/** Has what is worth keeping from messages that are leaving the context saved to memory, in the background. */
export function remember({ submit }: WorkSink, origin: Origin, messages: AnyMessage[], contextWindow: number): void {
  const said = messages.filter((message) => textOf(message) && message.role !== "tool");
  if (!said.some(({ role }) => role === "user")) return;
  for (const text of transcribe(said, contextWindow * MEMORY_SHARE)) submit({ kind: "memory", origin, text });
}

/** What was cut from the prompt is said when it first happens in a conversation, and not with every answer. */
function warnOnce(
  { log }: Assistant,
  { conversation, sources, prefix }: TurnContext,
  work: Work,
  notify: (text: string) => void,
): void {
  const warnings = [...sources.warnings, ...(prefix.shortfall ? [prefix.shortfall] : [])];
  const warned = warnings.length > 0 ? fingerprint(warnings.join()) : undefined;
  if (warned === conversation.state.warned || work.origin.audience !== "private") return;
  conversation.update({ warned });
  for (const warning of warnings) log.warn({}, warning);
  // A large library is no fault, so a chat hears of it only in /status and /skill.
  (isTerminal(work.origin.address) ? warnings : sources.warnings).forEach(notify);
}
