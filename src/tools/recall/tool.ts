// The `recall` tool, which searches the audience's earlier conversations.
import * as z from "zod";
import type { Secrets } from "../../config/secrets.ts";
import { laneOf } from "../../domain/work.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { localDate, localTime } from "../../lib/text/time.ts";
import type { Meaning } from "../../models/embeddings/meaning.ts";
import type { Database } from "../../store/database.ts";
import { saidInLatestTurn, type SaidMessage } from "../../store/said.ts";
import { defineTool, type ToolDefinition } from "../define.ts";
import type { Hit, ResultSize, Searcher } from "./search.ts";

/** A result has about 4,000 characters, or more where the messages are so long that these would hold only a few hits. */
const RESULT_SIZE: ResultSize = {
  characters: 4000,
  hits: 8,
  sizeOf: (message, isHit) => lineOf(message, isHit).length + 1,
};
const AROUND_CHARACTERS = 12_000;

export function recallTool(db: Database, { mask }: Secrets, meaning?: Promise<Meaning>): ToolDefinition {
  return defineTool({
    name: "recall",
    description: "Search earlier conversations by keywords, by date (2026-03-14, yesterday), or both.",
    parameters: {
      query: z.string().optional(),
      after: z.string().optional(),
      before: z.string().optional(),
      around: z.preprocess(withoutHash, z.int()).optional().describe("Read on round this #id"),
    },
    readOnly: true,
    async run({ around, ...request }, { policy, work, maxChars }, signal) {
      const { openAround, searchSaid } = await import("./search.ts");
      const searcher: Searcher = {
        db,
        mask,
        scope: policy.audience,
        hidden: saidInLatestTurn(db, laneOf(work)),
        meaning: await meaning,
        asker: { byGuest: !work.origin.byOwner, signal },
      };
      if (around) {
        const hit = openAround(searcher, around, Math.min(AROUND_CHARACTERS, maxChars * 0.75));
        if (!hit) throw new Error(`There is no earlier message #${around}. Take an id from a search's result.`);
        return inOrder(hit);
      }
      if (Object.keys(request).length === 0) throw new Error("Give a query, a date as after or before, or around.");
      const { hits, sampledFrom } = await searchSaid(searcher, request, RESULT_SIZE);
      const more = sampledFrom ? `\nThis is a sample of ${sampledFrom} messages. Add keywords, or use around.` : "";
      return (hitsThatFit(hits.map(linesOf), maxChars - more.length) || "Nothing was found.") + more;
    },
  });
}

/** Models copy an id as they saw it, such as "#12". */
function withoutHash(id: unknown): unknown {
  return typeof id === "string" ? Number(id.replace(/[[\]#]/g, "")) : id;
}

function lineOf({ id, at, conversation, role, by, text }: SaidMessage, isHit: boolean): string {
  const start = isHit ? `- ${localTime(at)} (${conversation}) ` : "  ";
  return `${start}${by ? JSON.stringify(oneLine(by)) : role}: ${text} #${id}`;
}

function linesOf({ message, context }: Hit): string {
  return [lineOf(message, true), ...context.map((each) => lineOf(each, false))].join("\n");
}

/** The conversation as it went. A line has its time where it opens the text, is the one asked for, or begins a new day. */
function inOrder({ message, context }: Hit): string {
  const all = [message, ...context].toSorted((a, b) => a.id - b.id);
  const dayOf = (each: SaidMessage | undefined): string | undefined => each && localDate(each.at);
  return all.map((each, at) => lineOf(each, each === message || dayOf(each) !== dayOf(all[at - 1]))).join("\n");
}

/** The first of the hits that fit, so that a small context window loses the worst ones and not the middle. */
function hitsThatFit(hits: string[], maxChars: number): string {
  let left = maxChars;
  return hits.filter((hit, at) => (left -= hit.length + 1) >= 0 || at === 0).join("\n");
}
