// The `recall` tool, which searches the audience's earlier conversations.
import * as z from "zod";
import { clip, oneLine } from "../lib/text/clip.ts";
import { terms } from "../lib/text/terms.ts";
import { localTime } from "../lib/text/time.ts";
import { characterPairs, spaceOutCharacters, splitByScript } from "../lib/text/unspaced.ts";
import type { Database } from "../store/database.ts";
import { searchMessages } from "../store/messages.ts";
import { defineTool, type ToolDefinition } from "./define.ts";

const RESULTS = 12;
const MAX_WORDS = 32;
const EXCERPT = 500;

export function recallTool(db: Database): ToolDefinition {
  return defineTool({
    name: "recall",
    description: "Search earlier conversations by keywords.",
    parameters: { query: z.string() },
    readOnly: true,
    run({ query }, { policy }) {
      const words = wordsIn(query);
      const found = words.length > 0 ? searchMessages(db, policy.audience, words, RESULTS) : [];
      const lines = found.map(
        ({ at, conversation, role, text }) => `- ${localTime(at)} (${conversation}) ${role}: ${excerpt(text, words)}`,
      );
      return lines.join("\n") || "Nothing was found.";
    },
  });
}

/** The words to search for. Stop words are dropped, unless the query has no others. */
function wordsIn(query: string): string[] {
  const runs = query
    .slice(0, 1000)
    .split(/[^\p{L}\p{N}\p{M}]+/u)
    .flatMap(splitByScript);
  const words = runs.flatMap(({ run }) => {
    // A pair can be found only where the index holds single characters.
    const pairs = spaceOutCharacters(run) === run ? [] : characterPairs(run);
    return pairs.length > 0 ? pairs : [run];
  });
  const keywords = words.filter((word) => terms(word).length > 0);
  return [...new Set(keywords.length > 0 ? keywords : words)].slice(0, MAX_WORDS);
}

function excerpt(text: string, words: string[]): string {
  const lower = text.toLowerCase();
  const places = words.map((word) => lower.indexOf(word.toLowerCase())).filter((place) => place >= 0);
  const start = text.length <= EXCERPT || places.length === 0 ? 0 : Math.max(0, Math.min(...places) - EXCERPT / 4);
  return (start > 0 ? "…" : "") + clip(oneLine(text.slice(start, start + 2 * EXCERPT)), EXCERPT);
}
