// `skills proposals`, `accept` and `reject`.
import { type Command } from "commander";
import type { Assistant } from "../../assistant/assistant.ts";
import type { Proposal } from "../../domain/proposal.ts";
import { INTERRUPTED_EXIT_CODE, listenForStop } from "../../lib/signals.ts";
import { spelledOut } from "../../lib/text/printable.ts";
import { acceptProposal, getProposal, listProposals, rejectProposal } from "../../manage/skills/proposals/proposals.ts";
import { proposedChange, reasonsFor, summariseProposal } from "../../manage/skills/proposals/wording.ts";
import { commandLine } from "../../versions/undo-command.ts";
import { print, printJson, warn } from "../io.ts";
import { withStore } from "../listing.ts";
import { SHOW_STATUS, withAssistant } from "./shared.ts";

export function proposals(command: Command): Promise<void> {
  const [id] = command.args;
  const { all, review, json } = command.opts<{ all?: true; review?: true; json?: true }>();
  return withAssistant(command, async (assistant) => {
    const { config, db } = assistant;
    if (review) await reviewNow(assistant);
    const shown = id ? [getProposal(db, id)] : listProposals(db, { all });
    if (json) return printJson(shown);
    const describe = (proposal: Proposal): string => {
      const [toAccept, toReject] = ["accept", "reject"].map((verb) =>
        commandLine(config, ["skills", verb, String(proposal.id)]),
      );
      const isOpen = proposal.state === "open";
      const lines = [
        summariseProposal(proposal),
        reasonsFor(proposal),
        (isOpen || id) && `\n${proposedChange(proposal)}`,
        isOpen && `\nTo accept: ${toAccept}\nTo reject: ${toReject}`,
      ];
      return spelledOut(lines.filter(Boolean).join("\n"));
    };
    print(shown.map(describe).join("\n\n") || "No proposal is waiting.");
  });
}

async function reviewNow(assistant: Assistant): Promise<void> {
  const { reviewTurns } = await import("../../manage/skills/proposals/review.ts");
  const { signal, release } = listenForStop();
  warn("Looking through your latest turns…");
  try {
    const { drafts, postponed } = await reviewTurns(assistant, signal);
    if (drafts.length === 0) warn(postponed ?? "They hold nothing to learn from.");
    for (const draft of drafts) if (draft.verdict) warn(`${summariseProposal(draft)}\n${draft.verdict}`);
  } catch (error) {
    if (!signal.aborted) throw error;
    warn("Interrupted.");
    process.exitCode = INTERRUPTED_EXIT_CODE;
  } finally {
    release();
  }
}

export function accept(command: Command): Promise<void> {
  return withAssistant(command, async (assistant) => {
    const { proposal, path, undo } = await acceptProposal(assistant, command.args[0] ?? "", SHOW_STATUS);
    print(`Accepted proposal ${proposal.id}, and wrote it to ${path}. To undo: ${undo}`);
  });
}

export function reject(command: Command): Promise<void> {
  return withStore(command, (_config, db) => {
    print(`Rejected proposal ${rejectProposal(db, command.args[0] ?? "").id}. Nothing was changed.`);
  });
}
