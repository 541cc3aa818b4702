// One turn, from top to bottom: put the user's message into the history, run the loop (agent/loop.ts) on it, and store
// each step as it happens. Since every step is stored, a turn that a crash cut off goes on from where it was.
import { runTurn, type TurnOutcome, type TurnEvent } from "../../agent/loop.ts";
import { EMPTY_REPLY, withoutNoReply, withQuietReplies } from "../../agent/quiet.ts";
import { distinctiveSecrets } from "../../config/secrets.ts";
import { systemNote, textOfWork, turnHeader } from "../../context/user-turn.ts";
import { isTerminal } from "../../domain/channel.ts";
import { callsOf, isAnswer, textOf, type AnyMessage } from "../../domain/messages.ts";
import { ModelError, type Model, type Prompt } from "../../domain/model.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { endsItsSandbox, isBackground, laneOf, type Work } from "../../domain/work.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { fullTime } from "../../lib/text/time.ts";
import { instructionTokens } from "../../skills/load.ts";
import { removeEntry, setAttempts, setTurn, type InboxEntry } from "../../store/inbox.ts";
import { bindTool } from "../../tools/bind.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { compact, needsCompaction, type Compaction } from "../history/compaction.ts";
import { Conversation } from "../history/conversation.ts";
import { dropOldImages, withHistoryRepair } from "../history/repair.ts";
import { saveToMemory } from "../history/save-memory.ts";
import { namesFiles, withNamedFiles } from "./answer-files.ts";
import { callEvents } from "./call-events.ts";
import { prepareTurn, type TurnContext } from "./context.ts";
import { textBesideCalls } from "./earlier-text.ts";
import { midTurnMessages, withBacklog, withinWindow, type Entries } from "./gather.ts";
import { maskedEvents, withSlowNotice } from "./progress.ts";
import { loadedSkills, recordLoad, toolContextFor } from "./tool-context.ts";
import { composeUserTurn } from "./user-message.ts";

/** The most skills that a summary names as loaded. */
const MAX_SKILLS_RECALLED = 10;
const MEMORY_STEPS = 8;

export interface TurnRequest {
  /** The entry, and the rest of its album or long paste. */
  entries: Entries;
  show(event: TurnEvent): void;
  signal: AbortSignal;
}

/** What the steps of one turn share. */
interface ActiveTurn {
  assistant: Assistant;
  sink: WorkSink;
  entry: InboxEntry;
  work: Work;
  conversation: Conversation;
  context: TurnContext;
  signal: AbortSignal;
  beganAt: number;
  /** False once a summary has failed, so that it is not tried again before every step. */
  canSummarise: boolean;
  /** Sends the user a notice. Background work sends none. */
  notify(text: string): void;
}

export async function takeTurn(assistant: Assistant, sink: WorkSink, request: TurnRequest): Promise<TurnOutcome> {
  const { config, db, secrets } = assistant;
  const { entries, signal } = request;
  const [entry] = entries;
  const { work } = entry;
  const beganAt = Date.now();
  // The owner may have pasted a key into a chat, and only then put it in the config.
  const granted = distinctiveSecrets(config, secrets);
  if (granted.length > 0) await (await import("../../store/mask-stored.ts")).maskStored(db, granted, secrets.mask);
  const conversation = new Conversation(db, laneOf(work), work.origin.audience);

  async function answered(text: string, prepared?: TurnContext): Promise<TurnOutcome> {
    if (!namesFiles(work, text)) return { kind: "answered", text };
    const chosen = prepared ?? (await prepareTurn(assistant, work, conversation));
    return { kind: "answered", ...withNamedFiles(assistant, sink.frontend, work, chosen, text) };
  }

  // 1. See how far an earlier attempt got. It may have stored the whole answer, and not sent it.
  const earlierSteps = entry.turn === undefined ? [] : conversation.messagesOfTurn(entry.turn);
  const lastStep = earlierSteps.at(-1);
  if (lastStep && isAnswer(lastStep)) return answered(wholeAnswer(earlierSteps, textOf(lastStep)));
  // It can simply go on only if the conversation has had neither a later turn nor a /new since.
  const resumes =
    entry.turn !== undefined && entry.turn === conversation.turn && entry.turn >= conversation.state.opened;
  if (!resumes && startsAfresh(work, conversation)) conversation.reset();
  const crashedInCall = resumes && conversation.closeCalls();

  // 2. Choose the model, the tools and the system prompt.
  const context = await prepareTurn(assistant, work, conversation, signal);
  const notify = (text: string): void => {
    if (!isBackground(work)) sink.frontend.post(work.origin, { kind: "notice", text });
  };
  const turn: ActiveTurn = {
    assistant,
    sink,
    entry,
    work,
    conversation,
    context,
    signal,
    beganAt,
    canSummarise: true,
    notify,
  };

  // 3. Put the user's message into the history, unless it is there already.
  if (resumes) {
    savePrefix(turn);
    // A turn starts over when a forward follows the comment that began it.
    const [, forward, ...more] = entries;
    if (forward && lastStep?.role === "user") await appendUserTurn(turn, [forward, ...more]);
  } else if (lastStep && !isBackground(work)) await appendReminder(turn);
  else {
    await appendClientHistory(turn);
    await appendUserTurn(turn, withBacklog(db, entries));
  }
  warnOnce(turn);

  // 4. Run the loop. Each message is stored before the loop goes on.
  const calls = callEvents(secrets, request.show);
  const show = maskedEvents(secrets, calls.show);
  async function record(event: TurnEvent): Promise<void> {
    if (event.type === "message") {
      const { message, usage } = event;
      const store = (): void => {
        conversation.append(message, usage);
        // Reset the crash count when a tool call finishes, unless the last crash happened during a call.
        if (message.role === "tool" && !crashedInCall) setAttempts(db, entry.id, 1);
      };
      // A call is flushed to the disk before it runs, so that not even a power cut makes it run twice.
      await conversation.write(store, callsOf(message).length > 0 ? "durably" : "transaction");
    }
    show(event);
  }
  let endTurn = (): void => {};
  const turnEnded = new Promise<void>((resolve) => (endTurn = resolve));
  const toolContext = toolContextFor(assistant, context, work, sink, signal, turnEnded);
  // Nobody watches background work.
  if (!isBackground(work)) Object.assign(toolContext, calls.forTools);
  const outcome = await runTurn(
    {
      model: withHistoryRepair(await modelFor(turn), conversation, {
        shrink: (window) => shrinkPrompt(turn, window),
        notify,
      }),
      tools: context.tools.map((tool) => bindTool(tool, toolContext, secrets)),
      prompt: () => nextPrompt(turn),
      maxSteps: work.kind === "memory" ? MEMORY_STEPS : config.agents.defaults.maxToolIterations,
      signal,
    },
    record,
  ).finally(async () => {
    const reason = isBackground(work) ? undefined : "commands do not outlast a request to the API";
    if (endsItsSandbox(work)) await assistant.shell.sandboxes.end(laneOf(work), reason);
    else await assistant.shell.sandboxes.find(laneOf(work))?.endTemporary();
    endTurn();
  });

  // 5. Hand back the answer. If the turn failed, what the model had already answered is still sent.
  if (outcome.kind === "answered") return answered(wholeAnswer(conversation.latestTurn(), outcome.text), context);
  const said = outcome.kind === "failed" && !isBackground(work) ? textBesideCalls(conversation.latestTurn(), "") : [];
  if (said.length > 0) {
    await db.whenWritable(() => sink.frontend.post(work.origin, { kind: "message", text: said.join("\n\n") }));
  }
  return outcome;
}

/** The turn's model, fitted to whoever waits for the answer. */
async function modelFor({ work, context: { model }, notify }: ActiveTurn): Promise<Model> {
  if (isBackground(work)) return withQuietReplies(model);
  const client = work.kind === "message" ? work.client : undefined;
  const watched = withSlowNotice(model, notify, { offersStop: !client });
  return client?.limits ? (await import("./client-limits.ts")).withClientLimits(watched, client.limits) : watched;
}

/** Background work has no history. But a job's retry sees the steps of the failed attempt, so as not to repeat them. */
function startsAfresh(work: Work, conversation: Conversation): boolean {
  const isRetry = work.kind === "job" && work.resumes;
  return isBackground(work) && !(isRetry && conversation.window.some(({ message }) => message.role === "tool"));
}

/** An API client's earlier messages open a conversation that is still empty. */
async function appendClientHistory({
  assistant,
  context,
  conversation,
  work,
  sink,
  signal,
}: ActiveTurn): Promise<void> {
  if (work.kind !== "message" || !work.client?.earlier.length || conversation.turn !== undefined) return;
  const { copyClientHistory } = await import("./client-history.ts");
  await copyClientHistory(assistant, context, { ...work.client, origin: work.origin }, sink.frontend, signal);
}

/** Moves entries from the inbox into the history, in one step. The turn's own entry stays until it is answered. */
async function appendUserTurn(turn: ActiveTurn, waiting: Entries): Promise<void> {
  const { assistant, context, conversation, entry, work } = turn;
  const entries = withinWindow(waiting, context.model.contextWindow);
  const opens = entries[0] === entry;
  const composed = await composeUserTurn(assistant, context, { entries, opens }, turn.sink.frontend, turn.signal);
  const { message, invoked, changes, problems } = composed;
  if (composed.empty && opens) throw new Error(problems.join("\n"));
  await conversation.write(() => {
    if (opens) setTurn(assistant.db, entry.id, conversation.begin(message));
    else conversation.append(message);
    conversation.update({ ...context.prefix.changes, ...changes });
    for (const { skill, via } of invoked) recordLoad(assistant, context, work, skill, via);
    for (const { id } of entries) if (id !== entry.id) removeEntry(assistant.db, id);
    problems.forEach(turn.notify);
  });
  context.prefix.changes = {};
}

/**
 * For a turn that a crash cut off, when a terminal has since written in its conversation, or sent /new. Its message and its steps
 * are further up in the history, so a note points to them. It quotes the message only if the model cannot see that.
 */
async function appendReminder(turn: ActiveTurn): Promise<void> {
  const { assistant, conversation, entry, work } = turn;
  const isVisible = (entry.turn ?? 0) >= conversation.state.start;
  const reminder = [
    `A restart cut off your work on the message of ${fullTime(entry.at)}, and the user still waits for the answer.`,
    "Finish it now. It may be partly done, so repeat no step that has been taken.",
    ...(isVisible ? [] : [`It said: ${assistant.secrets.mask(textOfWork(work))}`]),
  ];
  const content = [
    turnHeader(work, Date.now(), assistant.config.agents.defaults.timezone),
    systemNote(reminder.join("\n")),
  ];
  await conversation.write(() => setTurn(assistant.db, entry.id, conversation.begin({ role: "user", content })));
  savePrefix(turn);
}

/** Records which system prompt the conversation is sent from now on. */
function savePrefix({ conversation, context }: ActiveTurn): void {
  conversation.update(context.prefix.changes);
  context.prefix.changes = {};
}

/** Called before each request to the model: takes in what the user has added meanwhile, and makes room. */
async function nextPrompt(turn: ActiveTurn): Promise<Prompt> {
  const { assistant, context, conversation, entry } = turn;
  const followsToolCall = conversation.window.at(-1)?.message.role === "tool";
  const [added, ...more] = followsToolCall ? midTurnMessages(assistant.db, entry, turn.beganAt) : [];
  if (added) await appendUserTurn(turn, [added, ...more]);
  dropOldImages(conversation);
  if (turn.canSummarise && needsCompaction(conversation, context.contextWindow, prefixTokensOf(context))) {
    // The prompt still fits, so while no model can write a summary the turn goes on with all of its history.
    await compactHistory(turn, { overflowed: false }).catch((error: unknown) => {
      if (!(error instanceof ModelError)) throw error;
      turn.canSummarise = false;
    });
  }
  return currentPrompt(turn);
}

function currentPrompt({ context, conversation }: ActiveTurn): Prompt {
  return { system: context.prefix.system, tools: context.offered, messages: conversation.messages() };
}

/** Called when the provider refuses the prompt as too long. Gives a shorter one, if there can be one. */
async function shrinkPrompt(turn: ActiveTurn, realWindow = Infinity): Promise<Prompt | undefined> {
  if (realWindow >= turn.context.contextWindow) {
    return (await compactHistory(turn, { overflowed: true })) ? currentPrompt(turn) : undefined;
  }
  // The window is smaller than we thought, and a system prompt that is sized for it may be all that it takes.
  turn.context.renewPrefix(realWindow);
  warnOnce(turn);
  return currentPrompt(turn);
}

/** Replaces the older messages with a summary. Returns whether any left the context. */
export async function compactHistory(
  turn: Pick<ActiveTurn, "assistant" | "sink" | "work" | "conversation" | "context" | "signal">,
  why: Pick<Compaction, "overflowed" | "byHand">,
): Promise<boolean> {
  const { assistant, context, conversation, work, signal } = turn;
  const skills = loadedSkills(assistant, context)
    .slice(0, MAX_SKILLS_RECALLED)
    .map((skill) => ({ path: skill.path, tokens: instructionTokens(skill) }));
  const summarisers = await context.summarisers();
  const { state } = conversation;
  const gone = await compact(conversation, {
    summarisers,
    loadedSkills: skills,
    contextWindow: context.contextWindow,
    prefixTokens: prefixTokensOf(context),
    ...why,
    signal,
  });
  if (gone.length === 0) return false;
  if (!isBackground(work)) {
    const { contextWindow } = summarisers[0] ?? context;
    saveToMemory(assistant, turn.sink, work.origin, { messages: gone, state, contextWindow });
  }
  context.renewPrefix();
  return true;
}

/** The turn's last text, after whatever part of the answer the model gave beside its tool calls. */
function wholeAnswer(steps: AnyMessage[], closing: string): string {
  // A model that ends with no words may have said everything already. One that writes NO_REPLY wants nothing sent.
  if (closing === EMPTY_REPLY) return textBesideCalls(steps, "").join("\n\n") || closing;
  if (!withoutNoReply(closing)) return closing;
  return [...textBesideCalls(steps, closing), closing].join("\n\n");
}

/** Tells the owner what was cut from the prompt, when it first happens in a conversation and not with every answer. */
function warnOnce({ assistant, context: { sources, prefix }, conversation, work, notify }: ActiveTurn): void {
  const warnings = [...sources.warnings, ...(prefix.shortfall ? [prefix.shortfall] : [])];
  const warned = warnings.length > 0 ? fingerprint(warnings.join()) : undefined;
  if (warned === conversation.state.warned || work.origin.audience !== "private") return;
  conversation.update({ warned });
  for (const warning of warnings) assistant.log.warn({}, warning);
  // A large library is no fault, so a chat hears of it only in /status and /skill.
  (isTerminal(work.origin.address) ? warnings : sources.warnings).forEach(notify);
}

function prefixTokensOf({ prefix, offered }: TurnContext): number {
  return estimateTokens(prefix.system + JSON.stringify(offered));
}
