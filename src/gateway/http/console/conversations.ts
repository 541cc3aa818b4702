// The Conversations screen: every channel's conversations, and the trace of each turn.
import * as z from "zod";
import { terminalOrigin } from "../../../assistant/access/terminal.ts";
import { formatCost } from "../../../assistant/commands/usage.ts";
import { describeCall } from "../../../assistant/turn/progress.ts";
import { clip, clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import {
  browseConversations,
  conversationTitles,
  pageOfTurns,
  type BrowsedConversation,
} from "../../../manage/sessions/browse.ts";
import { applyDeletion, planDeletion } from "../../../manage/sessions/delete.ts";
import { exportConversation } from "../../../manage/sessions/export.ts";
import { searchConversations } from "../../../manage/sessions/search.ts";
import type { TraceStep } from "../../../manage/sessions/sessions.ts";
import { inputTokens } from "../../../manage/usage.ts";
import { operation } from "./operation.ts";

/** How much of each text a trace shows. An export has all of it. */
const MAX_TEXT = 20_000;
const MAX_HITS = 40;
const MAX_ROWS = 500;

const id = z.string().min(1);

type ShownConversation = Omit<BrowsedConversation, "updated"> & { updated: number; cost: string };

type ShownStep = Exclude<TraceStep, { kind: "call" }> | (TraceStep & { kind: "call"; input: string; summary: string });

function shownStep(step: TraceStep): ShownStep {
  if (step.kind !== "call") return { ...step, text: clipMiddle(step.text, MAX_TEXT) };
  return {
    ...step,
    summary: clip(oneLine(describeCall({ name: step.tool, input: step.input })), 200),
    input: clipMiddle(JSON.stringify(step.input, null, 2), MAX_TEXT),
    result: step.result && clipMiddle(step.result, MAX_TEXT),
  };
}

function shownConversation(each: BrowsedConversation): ShownConversation {
  return { ...each, updated: each.updated.getTime(), cost: formatCost(each) };
}

export const CONVERSATIONS = {
  "conversations/list": operation(
    { offset: z.int().min(0), limit: z.int().min(1).max(MAX_ROWS), current: id.optional() },
    (wanted, { assistant }) => {
      const { rows, current, ...place } = browseConversations(assistant, wanted);
      return { ...place, rows: rows.map(shownConversation), current: current && shownConversation(current) };
    },
  ),

  "conversations/search": operation({ words: z.string().max(1000) }, async ({ words }, { assistant }) => {
    const { hits } = await searchConversations(assistant, { query: words, limit: MAX_HITS });
    const titleOf = conversationTitles(assistant.db);
    return hits.map(({ message }) => ({ ...message, title: titleOf(message.conversation) }));
  }),

  "conversations/turns": operation(
    { id, before: z.int().optional(), after: z.int().optional(), around: z.int().optional() },
    ({ id: conversation, ...place }, { assistant: { config, db } }) => {
      const page = pageOfTurns(config, db, conversation, place);
      const turns = page.turns.map((turn) => ({
        ...turn,
        id: turn.turn,
        steps: turn.steps.map(shownStep),
        spend: turn.spend.map((totals) => ({ ...totals, input: inputTokens(totals), cost: formatCost(totals) })),
      }));
      return { ...page, turns };
    },
  ),

  "conversations/export": operation({ id }, (input, { assistant: { config, db } }) =>
    [...exportConversation(config, db, input.id, { format: "markdown" })].join(""),
  ),

  "conversations/delete": operation({ id }, async (input, { assistant: { config, db }, gateway }) => {
    const plan = planDeletion(db, [input.id]);
    // A deletion waits for the conversation's running turns.
    gateway.queue.stop(terminalOrigin(db, input.id));
    await applyDeletion(config, db, plan, () => {}).finally(gateway.web.changed);
  }),
};
