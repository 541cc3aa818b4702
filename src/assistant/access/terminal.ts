// On whose behalf work from a terminal is done.
import { TERMINAL_CHANNEL } from "../../domain/channel.ts";
import type { Origin } from "../../domain/work.ts";
import { UsageError } from "../../lib/errors.ts";
import { findConversation } from "../../store/conversations.ts";
import type { Database } from "../../store/database.ts";
import { TERMINAL } from "./roles.ts";

/** In a guest's or a group's conversation, the terminal keeps to its audience. */
export function terminalOrigin(db: Database, session: string): Origin {
  if (!/^[^#\p{Cc}]{1,200}$/u.test(session)) throw new UsageError("A session's id has 1 to 200 characters, and no #.");
  return {
    conversation: session,
    audience: findConversation(db, session)?.audience ?? "private",
    address: { channel: TERMINAL_CHANNEL, chat: session, group: false },
    sender: TERMINAL,
    byOwner: true,
  };
}
