// The search index of what was said in chats. Tool output, nanobot's own notes and background lanes are not in it.
import { isCopy, type AnyMessage } from "../domain/messages.ts";
import type { Audience } from "../domain/work.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import type { Period } from "../lib/text/periods.ts";
import { allTerms, terms } from "../lib/text/terms.ts";
import type { Database } from "./database.ts";

/** Whose conversations are searched. Only the owner's own tools, never a turn, search those of "everyone". */
export type SearchScope = Audience | "everyone";

/** A message as people read it. */
export interface SaidMessage {
  id: number;
  conversation: string;
  /** The id of the message that began its turn. */
  turn: number;
  at: number;
  role: "user" | "assistant";
  /** The speaker's name, in a group or in a forwarded message. */
  by?: string;
  text: string;
}

/** What ranking needs to know of a message, without its text. */
export interface IndexedMessage {
  id: number;
  conversation: string;
  position: number;
  at: number;
  /** How many terms it has. */
  size: number;
  /** 1 if it holds a question mark, and otherwise 0. */
  asks: number;
  /** The terms of the speaker's name, joined by spaces. */
  speaker: string;
}

interface MessageRow {
  id: number;
  conversation: string;
  audience: Audience;
  at: number;
}

/** A name and a colon, with which a line of a pasted or imported transcript opens. */
const OPENING_NAME = /^([^\s:]{1,30}(?: [^\s:]{1,30})?): /;

/** Each token ends in its audience, so that a search neither reads nor counts the messages of another. */
function suffixOf(audience: Audience): string {
  return audience === "private" ? "_" : `_${fingerprint(audience).slice(0, 12)}`;
}

/** Adds messages that are newer than all the indexed ones of their conversations. */
export function indexMessages(db: Database, rows: (MessageRow & { message: AnyMessage })[]): void {
  const added = rows.map((row) => ({ id: row.id, tokens: addRow(db, row, row.message) }));
  // A separate loop, because each statement above would make FTS5 flush its pending rows to a new segment.
  for (const { id, tokens } of added) {
    if (tokens !== undefined) db.run("INSERT INTO message_words (rowid, tokens) VALUES (?, ?)", id, tokens);
  }
}

/** Returns the tokens to index the message by, or undefined if nothing was said in it. */
function addRow(db: Database, { id, conversation, audience, at }: MessageRow, message: AnyMessage): string | undefined {
  if (message.role === "tool" || isCopy(message) || conversation.includes("#")) return undefined;
  const { by: name = "", text } = wordsOf(message);
  if (!text) return undefined;
  const found = allTerms(`${name} ${text}`);
  db.run(
    `INSERT INTO said (message, conversation, audience, at, size, asks, speaker, position)
     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, coalesce((SELECT max(position) + 1 FROM said WHERE conversation = ?2), 0))`,
    id,
    conversation,
    audience,
    at,
    found.length,
    Number(/[?？؟](?!\w)/.test(text)),
    terms(name || (OPENING_NAME.exec(text)?.[1] ?? "")).join(" "),
  );
  const suffix = suffixOf(audience);
  return found.length > 0 ? found.join(`${suffix} `) + suffix : "";
}

/** What was said, and by whom. Where one message holds the words of several people, each part has its name before it. */
function wordsOf({ content }: AnyMessage): Pick<SaidMessage, "by" | "text"> {
  const parts = content.flatMap((block) => {
    if (block.type !== "text" || block.note) return [];
    const quoted = /"(?:[^"\\]|\\.)*"/.exec(block.by ?? "")?.[0];
    return { by: quoted && (JSON.parse(quoted) as string), text: block.text };
  });
  const by = parts[0]?.by;
  if (parts.every((part) => part.by === by)) return { by, text: parts.map(({ text }) => text).join("\n\n") };
  return { text: parts.map((part) => `${part.by ? JSON.stringify(part.by) : "user"}: ${part.text}`).join("\n\n") };
}

const PAGE = 500;

/** Indexes one conversation afresh, or all of them. */
export function indexAgain(db: Database, conversation?: string): void {
  const [which, values] = conversation === undefined ? ["1", []] : ["conversation = ?", [conversation]];
  db.run(`DELETE FROM said WHERE ${which}`, ...values);
  const sql = `SELECT id, conversation, audience, at, body FROM messages WHERE ${which} AND id > ? ORDER BY id LIMIT ${PAGE}`;
  for (let last = 0, more = true; more;) {
    const rows = db.all<MessageRow & { body: string }>(sql, ...values, last);
    indexMessages(
      db,
      rows.map((row) => ({ ...row, message: JSON.parse(row.body) as AnyMessage })),
    );
    [last, more] = [rows.at(-1)?.id ?? last, rows.length === PAGE];
  }
  db.run("DELETE FROM said WHERE message IN (SELECT value FROM conversations, json_each(state, '$.withheld'))");
}

export function isIndexEmpty(db: Database): boolean {
  return db.get("SELECT 1 FROM said LIMIT 1") === undefined;
}

/** For messages that a provider refused. Recall would otherwise put them before the model again. */
export function removeFromIndex(db: Database, ids: number[]): void {
  db.run("DELETE FROM said WHERE message IN (SELECT value FROM json_each(?))", JSON.stringify(ids));
}

/** For a query that returns one JSON array, as `list`. The driver hands that over several times faster than rows. */
function queryList<T>(db: Database, sql: string, ...values: (string | number)[]): T[] {
  return JSON.parse(db.get<{ list: string }>(sql, ...values)?.list ?? "[]") as T[];
}

/** The ids of the messages that hold a term, in rising order. */
export function messagesWithTerm(db: Database, scope: SearchScope, term: string): number[] {
  // A term has only letters and digits, and in quotes it is never an operator.
  const query = scope === "everyone" ? `"${term}_"*` : `"${term}${suffixOf(scope)}"`;
  return queryList(db, "SELECT json_group_array(rowid) AS list FROM message_words WHERE message_words MATCH ?", query);
}

/** A condition on the table `said`, in which ?1 is the scope. */
export function inScope(scope: SearchScope): string {
  return scope === "everyone" ? "?1 NOT NULL" : "said.audience = ?1";
}

/** About how many messages there are. Adding up the conversations' lengths is much faster than counting. */
export function countSaid(db: Database, scope: SearchScope): number {
  const sql = `SELECT total((SELECT max(position) + 1 FROM said WHERE conversation = c.id)) AS count
               FROM conversations c WHERE ?1 IN ('everyone', c.audience)`;
  return db.get<{ count: number }>(sql, scope)?.count ?? 0;
}

/** The ids of a period's messages, the oldest first. */
export function messagesDuring(db: Database, scope: SearchScope, { from, to }: Period): number[] {
  const sql = `SELECT message FROM said WHERE ${inScope(scope)} AND at >= ?2 AND at < ?3 ORDER BY at, message`;
  return queryList(db, `SELECT json_group_array(message) AS list FROM (${sql})`, scope, from, to);
}

/**
 * These messages, and those up to `reach` places before and after each, in the order of their conversations. A chat's
 * messages from a time when its person had another role are left out.
 */
export function withNeighbours(db: Database, scope: SearchScope, ids: number[], reach: number): IndexedMessage[] {
  return queryList(
    db,
    `SELECT json_group_array(json_object('id', message, 'conversation', conversation, 'position', position, 'at', at,
       'size', size, 'asks', asks, 'speaker', speaker) ORDER BY conversation, position) AS list
     FROM said WHERE message IN (
       SELECT near.message FROM json_each(?2) CROSS JOIN said ON said.message = value AND ${inScope(scope)}
       CROSS JOIN said near INDEXED BY said_in_order ON near.conversation = said.conversation
         AND near.position BETWEEN said.position - ?3 AND said.position + ?3 AND near.audience = said.audience
     )`,
    scope,
    JSON.stringify(ids),
    reach,
  );
}

/** The ids of what has been said in a conversation's latest turn. */
export function saidInLatestTurn(db: Database, conversation: string): number[] {
  return queryList(
    db,
    `SELECT json_group_array(id) AS list FROM messages WHERE conversation = ?1
       AND id >= (SELECT coalesce(turn, id) FROM messages WHERE conversation = ?1 ORDER BY id DESC LIMIT 1)`,
    conversation,
  );
}

/** Undefined if it has been deleted meanwhile. */
export function readSaid(db: Database, id: number): SaidMessage | undefined {
  const sql = "SELECT conversation, coalesce(turn, id) AS turn, at, body FROM messages WHERE id = ?";
  const row = db.get<{ conversation: string; turn: number; at: number; body: string }>(sql, id);
  if (!row) return undefined;
  const { body, ...place } = row;
  const message = JSON.parse(body) as AnyMessage;
  const role = message.role === "user" ? "user" : "assistant";
  return { id, ...place, role, ...wordsOf(message) };
}
