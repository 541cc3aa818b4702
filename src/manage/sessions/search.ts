// Searches what was said in every conversation, on every channel.
import type { Assistant } from "../../assistant/assistant.ts";
import { UsageError } from "../../lib/errors.ts";
import { searchSaid, type SearchRequest, type SearchResult } from "../../tools/recall/search.ts";

export type { Hit as ConversationHit } from "../../tools/recall/search.ts";

/**
 * As the `recall` tool searches, but also in the conversations of guests and groups, which the owner may read. Secrets
 * are masked. A hit's `conversation` and `turn` are what `traceConversation` takes.
 */
export async function searchConversations(
  { db, secrets, meaning }: Pick<Assistant, "db" | "secrets"> & Partial<Pick<Assistant, "meaning">>,
  { limit = 20, ...request }: SearchRequest & { limit?: number },
): Promise<SearchResult> {
  if (!Number.isInteger(limit) || limit < 1) throw new UsageError("The limit needs to be a whole number, 1 or more.");
  const room = { characters: 0, hits: limit, sizeOf: () => 0 };
  const searcher = { db, mask: secrets.mask, meaning: await meaning, asker: { byGuest: false } };
  const { hits, sampledFrom } = await searchSaid({ ...searcher, scope: "everyone" }, request, room);
  return { hits: hits.slice(0, limit), sampledFrom };
}
