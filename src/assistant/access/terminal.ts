// On whose behalf work from a terminal is done.
import { basename } from "node:path";
import type { Config } from "../../config/config.ts";
import type { Paths } from "../../config/paths.ts";
import { TERMINAL_CHANNEL } from "../../domain/channel.ts";
import { DEFAULT_SESSION, type Origin } from "../../domain/work.ts";
import { UsageError } from "../../lib/errors.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { findConversation } from "../../store/conversations.ts";
import type { Database } from "../../store/database.ts";
import { ownerOrigin, TERMINAL } from "./roles.ts";

/** The conversation of a terminal that names none. Each project has its own, such as `cli:site-3fa91c07`. */
export function defaultSession({ project, workspace }: Paths): string {
  if (!project || project === workspace) return DEFAULT_SESSION;
  const words = basename(project).match(/[\p{L}\p{N}]+/gu) ?? [];
  return `${TERMINAL_CHANNEL}:${[...words, ""].join("-").slice(0, 40).toWellFormed()}${fingerprint(project).slice(0, 8)}`;
}

/** The owner's direct chat, or the terminal's conversation if they have none. */
export function ownerOrTerminal(config: Config, db: Database): Origin {
  return ownerOrigin(config, db) ?? terminalOrigin(db, DEFAULT_SESSION);
}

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
