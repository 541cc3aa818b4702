import type { Config } from "../../config/config.ts";
import { findConversation } from "../../store/conversations.ts";
import type { Database } from "../../store/database.ts";

/** The preset that `/model` chose for a conversation, while the config still has it. */
export function presetOf(config: Config, db: Database, conversation: string): string | undefined {
  const preset = findConversation(db, conversation)?.state.preset;
  return preset !== undefined && Object.hasOwn(config.modelPresets, preset) ? preset : undefined;
}
