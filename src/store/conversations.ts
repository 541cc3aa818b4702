// The stored state of each conversation. Its messages are in messages.ts.
import type { Audience } from "../domain/work.ts";
import type { Database } from "./database.ts";

/** USER.md and MEMORY.md, by their paths. */
export type Memory = Record<string, string>;

/** A frozen copy of the parts of the system prompt that change often, so that the prompt cache stays valid. */
export interface PromptSnapshot {
  memory: Memory;
  favourites: string[];
}

/** Which of the stored messages the model is shown, and how. The numbers are ids of messages. */
export interface ConversationState {
  /** Where the last `/new` was. */
  opened: number;
  /** The first message that is shown. */
  start: number;
  /** The summary of the messages from `opened` to `start`. */
  recap?: Recap;
  /** Native blocks and images before these are left out for good. */
  nativeFrom?: number;
  imagesFrom?: number;
  /** Messages whose content is left out, because the provider refused it or rejected every request that held it. */
  withheld?: number[];
  /** The fingerprint of the model, the tools and the system prompt of the last request. */
  prefix?: string;
  snapshot?: PromptSnapshot;
  /** The memory as the model knows it, if notes in the history have told it of changes since the snapshot. */
  known?: Memory;
  /** The provider's own count of the tokens up to a message. */
  measured?: { tokens: number; upTo: number };
  /** The fingerprint of the warnings that the owner was last given. */
  warned?: string;
  /** Chosen with `/model`. */
  preset?: string;
  /** The owner has let commands run unconfined for the rest of this conversation. */
  approved?: boolean;
  /** The owner has let its commands use the machine's own network. */
  openNetwork?: boolean;
  /** The skills about whose suspended secrets the owner has been asked. */
  askedToConfirm?: string[];
}

export interface Recap {
  summary: string;
  /** The user's own latest words, which hold their standing instructions. */
  said: string[];
  /** As the model reads it. */
  text: string;
}

export interface ConversationRow {
  id: string;
  audience: Audience;
  state: ConversationState;
}

export function findConversation(db: Database, id: string): ConversationRow | undefined {
  const row = db.get<{ audience: Audience; state: string }>(
    "SELECT audience, state FROM conversations WHERE id = ?",
    id,
  );
  return row && { id, audience: row.audience, state: JSON.parse(row.state) as ConversationState };
}

export function saveConversation(db: Database, { id, audience, state }: ConversationRow): void {
  db.run(
    `INSERT INTO conversations VALUES (?1, ?2, ?3, ?4)
     ON CONFLICT DO UPDATE SET audience = ?2, state = ?3, updated_at = ?4`,
    id,
    audience,
    JSON.stringify(state),
    Date.now(),
  );
}
