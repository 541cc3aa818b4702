// Queues the background turns that save what is worth keeping from messages that are leaving the context.
import { join } from "node:path";
import { MEMORY_FILES } from "../../config/workspace-files.ts";
import { readWorkspaceFile } from "../../context/workspace.ts";
import { isCopy, textOf } from "../../domain/messages.ts";
import type { Origin } from "../../domain/work.ts";
import { clip } from "../../lib/text/clip.ts";
import { policyFor } from "../../sandbox/policy.ts";
import type { ConversationState } from "../../store/conversations.ts";
import type { Database } from "../../store/database.ts";
import type { StoredMessage } from "../../store/messages.ts";
import { versionsOf } from "../../store/versions.ts";
import { textOfFile } from "../../versions/changes.ts";
import { EDITED, snapshot, TIDIED } from "../../versions/snapshot.ts";
import { trackedFiles } from "../../versions/tracked-items.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { transcribe } from "./transcript.ts";

/** The share of the context window that one turn of saving memory reads, and the share for lines that were removed. */
const RECORD_SHARE = 0.4;
const REMOVED_SHARE = 0.03;
const MAX_REMOVED = 30;
const MAX_REMOVED_LINE = 200;
const REMOVED =
  "Since this conversation began, these lines were removed from your memory as wrong, outdated or unwanted. Do not bring them back:";

export interface LeavingMessages {
  messages: StoredMessage[];
  /** The conversation's state from before they left. */
  state: ConversationState;
  /** The context window of the model that will read them. */
  contextWindow: number;
}

export function saveToMemory(assistant: Assistant, sink: WorkSink, origin: Origin, leaving: LeavingMessages): void {
  const { messages, contextWindow } = leaving;
  const said = messages
    .map(({ message }) => message)
    .filter((message) => textOf(message) && message.role !== "tool" && !isCopy(message));
  if (!said.some(({ role }) => role === "user")) return;
  // The record may be older than a correction that came later, in another chat or by /undo, and must not reverse it.
  const removed = removedLines(assistant, origin, leaving).slice(0, MAX_REMOVED);
  const warning = clip([REMOVED, ...removed].join("\n"), Math.max(500, contextWindow * REMOVED_SHARE * 4));
  for (const record of transcribe(said, contextWindow * RECORD_SHARE)) {
    sink.submit({ kind: "memory", origin, text: removed.length > 0 ? `${record}\n\n${warning}` : record });
  }
}

/** The lines that the memory files have held since the first of the messages, and no longer do. The latest first. */
function removedLines({ config, db }: Assistant, { audience }: Origin, { messages, state }: LeavingMessages): string[] {
  const policy = policyFor(config, audience);
  if (audience === "private") snapshot(db, trackedFiles(config), EDITED);
  const files = MEMORY_FILES.map((name) => ({ name, ...readWorkspaceFile(policy, name) }));
  const present = new Set(files.flatMap(({ text }) => linesOf(text)));
  // The files of guests and groups have no versions. The copies that this conversation was shown are used instead.
  const earlier =
    audience === "private"
      ? files.flatMap(({ name }) => linesReplacedSince(db, join(policy.folder, name), messages[0]?.at ?? 0))
      : [state.known, state.snapshot?.memory].flatMap((memory) => Object.values(memory ?? {}).flatMap(linesOf));
  return [...new Set(earlier)].filter((line) => !present.has(line)).map((line) => clip(line, MAX_REMOVED_LINE));
}

/** Tidying only rewords, so the lines that it has replaced do not count. */
function linesReplacedSince(db: Database, path: string, since: number): string[] {
  const versions = versionsOf(db, path);
  return versions.flatMap((version, index) => {
    if (version.at < since || version.origin === TIDIED) return [];
    const kept = new Set(linesOf(textOfFile(db, version)));
    return linesOf(textOfFile(db, versions[index + 1])).filter((line) => !kept.has(line));
  });
}

function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
