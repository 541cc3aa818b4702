// Looks through the owner's latest turns, and makes at most one proposal a day from them. It changes no skill.
import type { Assistant } from "../../../assistant/assistant.ts";
import type { Config } from "../../../config/config.ts";
import { isWithin } from "../../../config/paths.ts";
import type { Proposal } from "../../../domain/proposal.ts";
import type { Skill } from "../../../domain/skill.ts";
import { DAY_MS } from "../../../lib/durations.ts";
import { describeError, OperationError } from "../../../lib/errors.ts";
import { clip, oneLine } from "../../../lib/text/clip.ts";
import { startOfDay } from "../../../lib/text/time.ts";
import { isUsable } from "../../../skills/library.ts";
import { tryLock } from "../../../store/lock.ts";
import { lastUnreviewed, ownerTurnsAfter, reviewedUpTo, setReviewedUpTo } from "../../../store/owner-turns.ts";
import { addProposal, allProposals, pruneProposals, type NewProposal } from "../../../store/proposals.ts";
import { spentToday, totalsBy } from "../../../store/requests.ts";
import { openEvalSession, type EvalSession } from "../testing/session.ts";
import { confirmCorrections, draftChange } from "./draft.ts";
import { readOwnFiles } from "./files.ts";
import { findMoments, type Moment } from "./moments.ts";
import { getProposal } from "./proposals.ts";
import { prove } from "./prove.ts";

/** A turn is looked at for this long, so that one which follows today's proposal can still lead to tomorrow's. */
const FRESH_MS = 2 * DAY_MS;
const KEPT_MS = 90 * DAY_MS;
const MAX_DRAFTS_A_DAY = 3;
const MAX_FOLLOW_UPS = 10;
const MAX_REJECTED_SHOWN = 10;
/** What `nanobot usage` calls these requests. */
const JOB = "skill proposals";

export interface Review {
  /** What was drafted, whether it is `open` or was `dropped`. Only the last can be open. */
  drafts: Proposal[];
  /** Why no turn was looked at. They are then left for the next review. */
  postponed?: string;
}

export async function reviewTurns(assistant: Assistant, signal: AbortSignal): Promise<Review> {
  const release = tryLock(assistant.config.paths.state, "proposals");
  if (!release) return { drafts: [], postponed: "A review is going on already." };
  try {
    const postponed = whyNotNow(assistant);
    return postponed ? { drafts: [], postponed } : { drafts: await review(assistant, signal) };
  } finally {
    release();
  }
}

function whyNotNow(assistant: Assistant): string | undefined {
  const { config, db } = assistant;
  if (!config.skills.proposals.enabled) return "Proposals are turned off, by skills.proposals.enabled.";
  const recent = allProposals(db).filter(({ at }) => at > Date.now() - DAY_MS);
  if (recent.some(({ state }) => state !== "dropped")) return "There has been a proposal in the last 24 hours.";
  if (recent.length >= MAX_DRAFTS_A_DAY) return `There have been ${MAX_DRAFTS_A_DAY} drafts in the last 24 hours.`;
  return whyUnaffordable(assistant, 0);
}

/** Proposals keep within their share, and never take the last of the day's budget from the owner. */
function whyUnaffordable({ config, db }: Assistant, nextDollars: number): string | undefined {
  const share = shareOf(config);
  const spent = totalsBy(db, "job", startOfDay(Date.now())).find(({ name }) => name === JOB)?.dollars ?? 0;
  if (spent + nextDollars >= share) return "Today's share of the budget for proposals is used up.";
  const left = config.agents.defaults.dailyBudgetUsd - spentToday(db).dollars;
  return left - nextDollars < share ? "Too little is left of today's budget." : undefined;
}

const shareOf = ({ agents, skills }: Config): number => agents.defaults.dailyBudgetUsd * skills.proposals.budgetShare;

async function review(assistant: Assistant, signal: AbortSignal): Promise<Proposal[]> {
  const { config, db } = assistant;
  const last = lastUnreviewed(db);
  if (!last) return [];
  const turns = ownerTurnsAfter(db, reviewedUpTo(db)).filter(({ at }) => at > Date.now() - FRESH_MS);
  // The turns are marked as reviewed first, so that a turn whose review fails or crashes is not paid for again and again.
  await db.whenWritable(() => {
    setReviewedUpTo(db, last.id);
    pruneProposals(db, Date.now() - KEPT_MS);
  });
  const library = await assistant.skills("private");
  const waiting = allProposals(db).flatMap(({ state, skill }) => (state === "open" ? skill : []));
  const skillOf = ({ path }: Moment): Skill | undefined => library.all.find((skill) => skill.path === path);
  const moments = findMoments(db, turns, library.always).filter((moment) => {
    const skill = skillOf(moment);
    return !moment.path || (skill && mayChange(config, skill) && !waiting.includes(skill.name));
  });
  if (moments.length === 0) return [];

  const session = await openEvalSession(config, {
    concurrency: 1,
    approved: false,
    sealed: true,
    job: JOB,
    signal,
    progress() {},
    refusal: (dearestRequest) => whyUnaffordable(assistant, dearestRequest),
  });
  try {
    const followUps = moments.filter(({ occasion }) => occasion === "correction").slice(0, MAX_FOLLOW_UPS);
    const corrections = await confirmCorrections(session, followUps).catch((error: unknown) => {
      // A reply that cannot be read costs only the corrections. A provider's fault ends the review.
      if (error instanceof OperationError) return [];
      throw error;
    });
    const drafts: Proposal[] = [];
    const tried = new Set<string | number>();
    for (const moment of [...corrections, ...moments.filter(({ occasion }) => occasion !== "correction")]) {
      // One draft for each skill, and one for each repeated procedure.
      const subject = moment.path ?? moment.turn.id;
      if (tried.has(subject) || whyNotNow(assistant)) continue;
      tried.add(subject).add(moment.earlier?.id ?? subject);
      const proposal = await attempt(session, moment, skillOf(moment));
      const id = await db.whenWritable(() => addProposal(db, proposal));
      if (id) drafts.push(getProposal(db, id));
    }
    return drafts;
  } finally {
    await session.close();
  }
}

/** A skill elsewhere belongs to a project or to another program, and has no versions with which to undo a change. */
function mayChange({ paths }: Config, skill: Skill): boolean {
  if (!isUsable(skill)) return false;
  // A copy of the manual would lack its pages.
  if (skill.source === "builtin") return skill.name !== "manual";
  return skill.source === "workspace" && isWithin(skill.folder, paths.workspace);
}

async function attempt(session: EvalSession, moment: Moment, skill: Skill | undefined): Promise<NewProposal> {
  const { db, secrets } = session.real;
  const dollarsBefore = session.spend.dollars;
  const proposal: Omit<NewProposal, "at" | "state" | "dollars"> = {
    conversation: moment.turn.conversation,
    occasion: moment.occasion,
    kind: !skill ? "new" : skill.source === "builtin" ? "copy" : "change",
    skill: skill?.name ?? "",
    folder: skill?.folder,
    why: "",
    diff: "",
    files: [],
  };
  try {
    const original = skill && { skill, files: readOwnFiles(db, skill) };
    const rejected = allProposals(db).flatMap((each) =>
      each.state === "rejected" ? `${each.skill}: ${each.why}` : [],
    );
    const draft = await draftChange(session, moment, original, rejected.slice(0, MAX_REJECTED_SHOWN));
    Object.assign(proposal, draft);
    if (
      !skill &&
      allProposals(db).some((each) => each.skill === draft.skill && ["open", "rejected"].includes(each.state))
    ) {
      throw new OperationError("A skill of that name has been proposed before.");
    }
    Object.assign(proposal, await prove(session, draft, original));
  } catch (error) {
    session.signal.throwIfAborted();
    proposal.verdict = clip(oneLine(secrets.mask(describeError(error))), 300);
  }
  const outcome = proposal.verdict ? { state: "dropped" as const, files: [] } : { state: "open" as const };
  return { ...proposal, ...outcome, at: Date.now(), dollars: session.spend.dollars - dollarsBefore };
}
