// Stores imported conversations, and the notes of Python nanobot's history.jsonl.
import { statSync } from "node:fs";
import { basename } from "node:path";
import { awaitClaim } from "../../assistant/access/imported-chats.ts";
import { text } from "../../domain/messages.ts";
import { tokensIn } from "../../domain/tokens.ts";
import { clip } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { findConversation, saveConversation, type ConversationRow } from "../../store/conversations.ts";
import { archiveOf, dateConversation, findImported, markImported, unclaimed } from "../../store/imports.ts";
import { lock, type Release } from "../../store/lock.ts";
import { appendMessage, appendTranscript, lastMessage, messagesFrom } from "../../store/messages.ts";
import { findChat, type Chat } from "./chats.ts";
import type { ImportContext } from "./context.ts";
import { fieldsOf, readBatches, stringOf, timeOf, type Fields } from "./files.ts";
import { openSessionReader, type MessageGroup, type SessionReader } from "./messages.ts";

/** The model is shown this much of an imported conversation, or a fifth of a smaller context window. */
const SHOWN_TOKENS = 12_000;
const MAX_SUMMARY = 4000;
const MOVED =
  "This conversation began in Python nanobot, which had other tools. The recall tool can search all of it, also what is not shown here.";

/** Imports one session file. Its first line says which chat it belongs to. */
export async function importSession(context: ImportContext, file: string): Promise<void> {
  const { config, report, mask } = context;
  let session: { chat: Chat; reader: SessionReader; summary: string; release: Release } | undefined;
  try {
    for await (const lines of readBatches(context, file)) {
      if (!session && lines[0]) {
        const head = lines[0]._type === "metadata" ? lines[0] : {};
        const key = stringOf(head.key) || keyInName(file);
        const chat = findChat(context, key);
        if (typeof chat === "string") return void report.left.push({ what: `The conversation ${key}`, why: chat });
        const isPrivate = chat.audience === "private";
        const reader = openSessionReader({
          conversation: chat.conversation,
          isPrivate,
          began: timeOf(head.created_at) ?? Math.floor(statSync(file).mtimeMs),
          maxResultChars: config.agents.defaults.maxToolResultChars,
          mask,
        });
        const release = await lock(config.paths.state, chat.conversation, context.signal);
        session = { chat, reader, summary: isPrivate ? mask(summaryIn(head)) : "", release };
      }
      if (session) storeGroups(context, session.chat, session.reader.read(lines), session.summary);
    }
    if (!session) return;
    storeGroups(context, session.chat, session.reader.end(), session.summary);
    for (const [why, count] of session.reader.skipped) {
      report.left.push({ what: `${count} of the messages of ${session.chat.conversation}`, why });
    }
  } finally {
    session?.release();
  }
}

/**
 * The session's key from its file name. Newer versions write the key in base64url, and older ones write `_` for `:`.
 */
function keyInName(file: string): string {
  const name = basename(file, ".jsonl");
  const decoded = Buffer.from(name, "base64url").toString();
  return /^[a-z]+:[ -~]+$/.test(decoded) ? decoded : name.replace("_", ":").replace(/_(topic|thread)_/, ":$1:");
}

function summaryIn(head: Fields): string {
  const summary = fieldsOf(head.metadata)._last_summary;
  return stringOf(summary) || stringOf(fieldsOf(summary).text);
}

/**
 * Where imported messages go: into the conversation itself while it holds nothing else, and into its archive once it
 * has been continued here.
 */
function destination({ db }: ImportContext, { conversation, audience }: Chat): ConversationRow {
  const fresh = { audience, state: { opened: 0, start: 0 } };
  const here = findConversation(db, conversation);
  if (!here) return { id: conversation, ...fresh };
  const imported = findImported(db, `end:${conversation}`);
  const untouched = imported !== undefined && imported === lastMessage(db, conversation)?.id && !here.state.opened;
  if (untouched && here.audience === audience) return here;
  const archive = findConversation(db, archiveOf(conversation));
  if (archive?.audience === audience) return archive;
  const start = (lastMessage(db, archiveOf(conversation))?.id ?? 0) + 1;
  return { id: archiveOf(conversation), audience, state: { opened: start, start } };
}

/**
 * Stores the groups that are new, in one transaction. The conversation is usable after each call, so a killed import
 * loses nothing.
 */
function storeGroups(context: ImportContext, chat: Chat, groups: MessageGroup[], summary: string): void {
  const { db, report } = context;
  db.transaction(() => {
    const fresh = groups.filter(({ key }) => findImported(db, key) === undefined);
    const count = (some: MessageGroup[]): number => some.reduce((sum, { messages }) => sum + messages.length, 0);
    report.alreadyHere += count(groups) - count(fresh);
    for (const { key } of fresh) markImported(db, key);
    const latest = fresh.findLast(({ messages }) => messages.length > 0);
    if (!latest) return;

    const row = destination(context, chat);
    const { id: conversation, audience } = row;
    saveConversation(db, row);
    if (audience === unclaimed(chat.conversation)) awaitClaim(db, chat.conversation);
    const transcript = fresh.flatMap(({ at, messages }) => messages.map((message) => ({ at, message })));
    const end = appendTranscript(db, { conversation, audience }, transcript);
    markImported(db, `end:${conversation}`, end);

    const start = firstShown(context, row) ?? end + 1;
    // The recap also serves as the opening user message, which providers demand, if the shown part begins with a reply.
    const known = clip(summary, MAX_SUMMARY).toWellFormed();
    const recap = { summary: known, said: [], text: known ? `${MOVED}\n\nSummary:\n${known}` : MOVED };
    saveConversation(db, { ...row, state: { ...row.state, start, recap } });
    dateConversation(db, conversation, latest.at);

    const entry = report.conversations.find(({ id }) => id === conversation);
    if (entry) entry.messages += count(fresh);
    else report.conversations.push({ id: conversation, audience, messages: count(fresh) });
  });
}

/** The earliest message from which the rest of the conversation fits into what the model is shown. */
function firstShown({ config, db }: ImportContext, { id: conversation, state }: ConversationRow): number | undefined {
  let room = Math.min(SHOWN_TOKENS, (config.agents.defaults.contextWindowTokens ?? Infinity) / 5);
  let first: number | undefined;
  for (const { id, message } of messagesFrom(db, conversation, state.start).toReversed()) {
    room -= tokensIn([message]);
    if (room < 0) break;
    if (message.role !== "tool") first = id;
  }
  return first;
}

/**
 * Imports history.jsonl, which holds summaries of earlier chats. They are part of the owner's memory, so only the owner
 * can recall them.
 */
export async function importHistory(context: ImportContext, file: string): Promise<void> {
  const undated = Math.floor(statSync(file).mtimeMs);
  for await (const lines of readBatches(context, file)) {
    const notes = lines.map(({ timestamp, content }) => ({ id: timestamp, at: timeOf(timestamp) ?? undated, content }));
    storeNotes(context, archiveOf("history"), notes);
  }
}

/** Stores notes for the owner's `recall`. Each is stored once: two are the same if their `id` and content are. */
export function storeNotes(
  { db, report, mask }: ImportContext,
  conversation: string,
  notes: { id: unknown; at: number; content: unknown }[],
): void {
  const startAt = (start: number): void =>
    saveConversation(db, { id: conversation, audience: "private", state: { opened: start, start } });
  db.transaction(() => {
    for (const { id: noteId, at, content } of notes.filter((note) => stringOf(note.content).trim())) {
      const key = fingerprint(JSON.stringify([conversation, noteId, content]));
      if (findImported(db, key) !== undefined) {
        report.alreadyHere++;
        continue;
      }
      const message = { role: "assistant" as const, content: [text(mask(stringOf(content)))] };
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
