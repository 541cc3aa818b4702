import { statSync } from "node:fs";
import { text } from "../../domain/messages.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { saveConversation } from "../../store/conversations.ts";
import { archiveOf, dateConversation, findImported, markImported } from "../../store/imports.ts";
import { appendMessage } from "../../store/messages.ts";
import { readBatches, stringOf, timeOf } from "./files.ts";
import type { Run } from "./run.ts";

/** Summaries of earlier chats. They are part of the owner's memory, so only the owner can recall them. */
export async function importHistory(run: Run, file: string): Promise<void> {
  const { db, report } = run;
  const conversation = archiveOf("history");
  const undated = Math.floor(statSync(file).mtimeMs);
  const startAt = (start: number): void =>
    saveConversation(db, { id: conversation, audience: "private", state: { opened: start, start } });
  for await (const lines of readBatches(run, file)) {
    db.transaction(() => {
      for (const { timestamp, content } of lines.filter((line) => stringOf(line.content).trim())) {
        const key = fingerprint(JSON.stringify([conversation, timestamp, content]));
        if (findImported(db, key) !== undefined) {
          report.alreadyHere++;
          continue;
        }
        const at = timeOf(timestamp) ?? undated;
        const message = { role: "assistant" as const, content: [text(run.mask(stringOf(content)))] };
        startAt(0);
        const { id } = appendMessage(db, { conversation, audience: "private", at, message });
        // Notes are only for searching, so the context starts after the last of them.
        startAt(id + 1);
        dateConversation(db, conversation, at);
        markImported(db, key);
        report.notes++;
      }
    });
  }
}
