// Conversations for browsing: a list with a name for each, and their turns a page at a time.
import type { Assistant } from "../../assistant/assistant.ts";
import type { Config } from "../../config/config.ts";
import { API_CHANNEL, HOOK_CHANNEL } from "../../domain/callers.ts";
import { conversationAt } from "../../domain/channel.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import type { Database } from "../../store/database.ts";
import { messagesFrom } from "../../store/messages.ts";
import { allPeople } from "../../store/people.ts";
import { turnsBefore, turnsFrom } from "../../store/sessions.ts";
import { allWebChats } from "../../store/web-chats.ts";
import {
  isNote,
  listConversations,
  traceConversation,
  wordsOf,
  type ConversationSummary,
  type TurnTrace,
} from "./sessions.ts";

const PAGE = 30;
const PREVIEW_TURNS = 5;
const PREVIEW_MESSAGES = 10;
/** A page that is asked for around a turn begins this many turns before it. */
const LEAD_IN = 5;

export interface BrowsedConversation extends ConversationSummary {
  /** The chat's name in the console, the person of a direct chat, the hook or token, or else the id. */
  title: string;
  /** Words from its latest turn. */
  preview: string;
  /** The lane to open. It is that of its background work where there is nothing else, as with a hook. */
  lane: string;
}

export interface ConversationPage {
  rows: BrowsedConversation[];
  /** The place of the first row among all conversations. */
  offset: number;
  total: number;
  /** The one that was asked for by its id, whether or not it is among the rows. */
  current: BrowsedConversation | undefined;
}

/** Each request to the API may begin a conversation, so there can be too many to describe at once. */
export function browseConversations(
  { db, secrets }: Pick<Assistant, "db" | "secrets">,
  { offset, limit, current }: { offset: number; limit: number; current?: string },
): ConversationPage {
  const titleOf = conversationTitles(db);
  function describe(summary: ConversationSummary): BrowsedConversation {
    const { id, messages, background } = summary;
    const lane = messages > 0 ? id : (background[0] ?? id);
    const preview = clip(oneLine(secrets.mask(latestWords(db, lane))), 120);
    return { ...summary, title: titleOf(id), preview, lane };
  }
  const all = listConversations(db);
  const asked = all.find(({ id }) => id === current);
  const rows = all.slice(offset, offset + limit).map(describe);
  return { rows, offset, total: all.length, current: asked && describe(asked) };
}

/** Returns a function that gives the title of a conversation, or of one of its lanes. */
export function conversationTitles(db: Database): (lane: string) => string {
  const titles = new Map<string, string | undefined>([
    ...allPeople(db).map(
      ({ channel, chat = "", sender }) => [conversationAt({ channel, chat, group: false }), sender.name] as const,
    ),
    ...allWebChats(db).map(({ conversation, title }) => [conversation, title] as const),
  ]);
  return (lane) => {
    const [id = lane] = lane.split("#");
    return titles.get(id) ?? titleOfCaller(id) ?? id;
  };
}

/** What a person or the model last said. nanobot's own notes are for the model, and are passed over. */
function latestWords(db: Database, lane: string): string {
  for (const turn of turnsBefore(db, lane, Infinity, PREVIEW_TURNS).toReversed()) {
    const said = messagesFrom(db, lane, turn, PREVIEW_MESSAGES).findLast(
      ({ message }) => message.role !== "tool" && !isNote(message) && wordsOf(message),
    );
    if (said) return wordsOf(said.message);
  }
  return "";
}

/** A caller's conversation is named after it, with a random ending. */
function titleOfCaller(id: string): string | undefined {
  const [, channel, name] = /^(\w+):(.+)-[\da-f]+$/.exec(id) ?? [];
  return channel === HOOK_CHANNEL ? `The hook ${name}` : channel === API_CHANNEL ? `The token ${name}` : undefined;
}

export interface TurnPage {
  /** The oldest first. */
  turns: TurnTrace[];
  hasEarlier: boolean;
  hasLater: boolean;
  background: string[];
}

/** `before`, `after` and `around` are ids of turns. With none of them, it returns the latest turns. */
export function pageOfTurns(
  config: Config,
  db: Database,
  id: string,
  { before = Infinity, after, around }: { before?: number; after?: number; around?: number },
): TurnPage {
  const from = around === undefined ? after && after + 1 : (turnsBefore(db, id, around, LEAD_IN)[0] ?? around);
  const ids = from === undefined ? turnsBefore(db, id, before, PAGE) : turnsFrom(db, id, from, PAGE);
  const { turns, background } = traceConversation(config, db, id, { turns: ids });
  return {
    turns: [...turns],
    hasEarlier: turnsBefore(db, id, ids[0] ?? 0, 1).length > 0,
    hasLater: ids.length > 0 && turnsFrom(db, id, Math.max(...ids) + 1, 1).length > 0,
    background,
  };
}
