// Starts a review of the owner's turns once the owner has been quiet for a while, and asks them about each proposal.
import { setTimeout as sleep } from "node:timers/promises";
import { ownerOrigin } from "../assistant/access/roles.ts";
import type { LiveAssistant } from "../assistant/app.ts";
import type { Assistant, Frontend } from "../assistant/assistant.ts";
import type { OwnerChat } from "../assistant/operations.ts";
import { wouldSlowChat } from "../assistant/schedule/local-cache.ts";
import type { Origin } from "../domain/work.ts";
import { describeError } from "../lib/errors.ts";
import { isOwnerWaiting, lastUnreviewed } from "../store/owner-turns.ts";
import { allProposals, markOffered, unofferedProposals } from "../store/proposals.ts";

const MAX_PAUSE_S = 60;

/** Runs until `signal` aborts. The code that reviews is loaded only when there is a turn to look at. */
export async function watchForProposals(
  assistant: LiveAssistant,
  frontend: Frontend,
  signal: AbortSignal,
): Promise<void> {
  const { db, log } = assistant;
  /** The questions that are open, by proposal. */
  const offers = new Map<number, { withdraw: AbortController; ended: Promise<unknown> }>();
  function logFault(error: unknown): void {
    if (!signal.aborted) log.warn({}, `Skill proposals: ${describeError(error)}`);
  }

  async function look(): Promise<void> {
    // A proposal may be decided by a command while its buttons are still in the chat.
    const open = offers.size > 0 ? allProposals(db).filter(({ state }) => state === "open") : [];
    for (const [id, { withdraw }] of offers) if (!open.some((each) => each.id === id)) withdraw.abort();
    const { enabled, quietS } = assistant.config.skills.proposals;
    if (!enabled) return;
    const last = lastUnreviewed(db);
    const isQuiet = last && Date.now() - last.at >= quietS * 1000 && !isOwnerWaiting(db);
    if (isQuiet && !wouldSlowChat(assistant.config, db, Date.now())) await review(assistant, signal);
    const [id] = unofferedProposals(db);
    const owner = id !== undefined && assistant.config.skills.proposals.enabled && ownerOrigin(assistant.config, db);
    if (!owner) return;
    await db.whenWritable(() => markOffered(db, id));
    const withdraw = new AbortController();
    const ended = offer(assistant, frontend, owner, id, withdraw.signal)
      .catch(logFault)
      .finally(() => offers.delete(id));
    offers.set(id, { withdraw, ended });
  }

  while (!signal.aborted) {
    const pauseS = Math.min(MAX_PAUSE_S, assistant.config.skills.proposals.quietS);
    await sleep(pauseS * 1000, undefined, { signal })
      .then(look)
      .catch(logFault);
  }
  for (const { withdraw } of offers.values()) withdraw.abort();
  await Promise.all([...offers.values()].map(({ ended }) => ended));
}

/** A review takes minutes and costs money, so turning proposals off ends one that is going on. */
async function review(assistant: LiveAssistant, signal: AbortSignal): Promise<void> {
  const turnedOff = new AbortController();
  function follow(): void {
    if (!assistant.config.skills.proposals.enabled) turnedOff.abort();
  }
  assistant.configListeners.add(follow);
  try {
    const { reviewTurns } = await import("../manage/skills/proposals/review.ts");
    const ending = AbortSignal.any([signal, turnedOff.signal]);
    const { drafts } = await assistant.withSnapshot((snapshot) => reviewTurns(snapshot, ending));
    for (const { id, skill, state, verdict } of drafts) {
      assistant.log.info({ id, skill, state, verdict }, "drafted a skill");
    }
  } catch (error) {
    if (!turnedOff.signal.aborted) throw error;
  } finally {
    assistant.configListeners.delete(follow);
  }
}

async function offer(
  assistant: Assistant,
  frontend: Frontend,
  owner: Origin,
  id: number,
  signal: AbortSignal,
): Promise<void> {
  const { db } = assistant;
  const { accept, offerOf } = await import("../manage/skills/chat/proposals.ts");
  const { getProposal, rejectProposal } = await import("../manage/skills/proposals/proposals.ts");
  const answer = await frontend.ask(owner, offerOf(getProposal(db, id)), signal, { staysOpen: true });
  // A question that was withdrawn, as at a shutdown, decides nothing.
  if (signal.aborted || answer === "absent") return;
  const say: OwnerChat["say"] = (text) => frontend.post(owner, { kind: "notice", text });
  if (answer === "no") {
    await db.whenWritable(() => getProposal(db, id).state === "open" && rejectProposal(db, id));
    return;
  }
  const chat: OwnerChat = {
    config: assistant.config,
    db,
    signal,
    say,
    ask: (question) => frontend.ask(owner, question, signal),
  };
  const reply = await accept(chat, String(id)).catch(describeError);
  await db.whenWritable(() => say(reply));
  // The chat's menu follows the skills.
  await assistant.refreshSkills("private");
}
