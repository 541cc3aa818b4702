// A local server may remember only its latest prompt, as Ollama does. Other work between two messages of a chat then
// makes it read the whole conversation again, which can take minutes. So work that can wait, waits.
import type { Config } from "../../config/config.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { resolveModel } from "../../models/resolve.ts";
import type { Database } from "../../store/database.ts";
import { modelsInChatSince } from "../../store/requests.ts";

/** After this long without a request, Ollama unloads the model, and the cache is gone anyway. */
const CACHE_MS = 5 * MINUTE_MS;

/** Whether somebody is chatting with the local model that background work would use. */
export function wouldSlowChat(config: Config, db: Database, now: number): boolean {
  const inUse = modelsInChatSince(db, now - CACHE_MS);
  if (inUse.length === 0) return false;
  try {
    const { id, local } = resolveModel(config, config.agents.defaults.backgroundModel);
    return local && inUse.includes(id);
  } catch {
    // The work itself will say what is wrong with the model's settings.
    return false;
  }
}
