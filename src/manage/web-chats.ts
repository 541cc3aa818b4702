// The console's chats as the owner uses them: writing, reading, listing and renaming. gateway/web-channel.ts puts the
// replies into them.
import type { Assistant } from "../assistant/assistant.ts";
import { presetOf } from "../assistant/turn/context.ts";
import { callInOneLine } from "../assistant/turn/progress.ts";
import { conversationAt, type Input, type MenuEntry } from "../domain/channel.ts";
import { COMMAND_MENU, commandNamed, withoutSecret } from "../domain/chat-commands.ts";
import { callsOf, textOf } from "../domain/messages.ts";
import { WEB_CHANNEL, WEB_OWNER, webAddress } from "../domain/web-chat.ts";
import { NotFoundError, UsageError } from "../lib/errors.ts";
import { clip, clipMiddle, oneLine } from "../lib/text/clip.ts";
import { resolveModel } from "../models/resolve.ts";
import { isInvocable, parseSlash } from "../skills/invocation.ts";
import type { Database } from "../store/database.ts";
import { entriesOf, GATEWAY } from "../store/inbox.ts";
import { messagesFrom } from "../store/messages.ts";
import { findPerson, savePerson } from "../store/people.ts";
import * as stored from "../store/web-chats.ts";
import type { WebItem, WebItemBody } from "../store/web-chats.ts";
import { wordsOf } from "./sessions/sessions.ts";

export { addWebFile, markWebChatRead, webFileBytes, type WebFile } from "../store/web-chats.ts";

const PAGE = 100;
const MAX_TITLE = 80;
/** The chat shows this much of a call's input and of its result. The turn's trace has all of them. */
const MAX_DETAIL = 4000;
const MAX_COMMANDS = 30;

export interface NewMessage {
  chat: string;
  /** Chosen by the browser, and the same when it sends the message again. */
  key: string;
  text: string;
  /** The ids of uploads. */
  files: string[];
}

/** Adds a message to its chat and hands it to `receive`, both or neither. */
export function sendMessage(
  db: Database,
  { chat, key, text: typed, files: ids }: NewMessage,
  receive: (input: Input) => void,
): void {
  const text = typed.trim();
  if (!text && ids.length === 0) throw new UsageError("The message is empty.");
  const address = webAddress(chat);
  const conversation = conversationAt(address);
  const files = ids.map((id) => {
    const file = stored.findWebFile(db, id);
    if (!file) throw new NotFoundError("A file of this message is no longer kept. Attach it again.");
    return file;
  });
  const command = commandNamed(parseSlash(text)?.name ?? "");
  db.durably(() => {
    if (!stored.addWebItem(db, conversation, { kind: "user", text: withoutSecret(text), files }, key)) return;
    for (const { id } of files) stored.attachWebFile(db, id, conversation);
    if (!command) {
      stored.setWebTitle(db, conversation, titleFrom(withoutSecret(text) || (files[0]?.name ?? "")), {
        replace: false,
      });
    }
    const attachments = files.map(({ id, name, size }) => ({ kind: "file" as const, name, size, source: id }));
    receive({ id: key, address, sender: WEB_OWNER, text, addressed: true, attachments });
  });
}

function titleFrom(text: string): string {
  return clip(oneLine(text), MAX_TITLE);
}

export function renameChat(db: Database, conversation: string, title: string): void {
  if (!title.trim()) throw new UsageError("Give the chat a name.");
  if (!stored.setWebTitle(db, conversation, titleFrom(title), { replace: true })) {
    throw new NotFoundError("This chat has been deleted.");
  }
}

/** An owner who has no chat app gets the results of jobs and hooks in the console, even before they have written there. */
export function ensureOwnerChat(db: Database): void {
  if (!findPerson(db, WEB_CHANNEL, WEB_OWNER.id)) savePerson(db, WEB_CHANNEL, WEB_OWNER, "main");
}

export function addNotice(db: Database, conversation: string, text: string): void {
  stored.addWebItem(db, conversation, { kind: "reply", text, format: "notice" });
}

export interface ShownCall {
  id: string;
  /** Such as "exec: ls". */
  summary: string;
  input: string;
}

export type ChatItem = Omit<WebItem, "body"> &
  (
    | Exclude<WebItemBody, { kind: "step" }>
    | { kind: "calls"; text: string; calls: ShownCall[] }
    | { kind: "result"; callId: string; text: string; failed: boolean }
  );

export interface ChatPage {
  /** The oldest first. */
  items: ChatItem[];
  /** The range holds earlier items than these. */
  hasEarlier: boolean;
}

/** The latest page of the items between two ids. */
export function readChat(
  { config, db, secrets }: Assistant,
  conversation: string,
  range: { after?: number; before?: number },
): ChatPage {
  // Masking comes before cutting, since half a secret would not be recognised.
  const detail = (text: string): string => clipMiddle(secrets.mask(text), MAX_DETAIL);
  function shown({ body, ...item }: WebItem): ChatItem[] {
    if (body.kind === "diff") return [{ ...item, ...body, path: body.path.replace(`${config.paths.workspace}/`, "") }];
    if (body.kind !== "step") return [{ ...item, ...body }];
    const [step] = messagesFrom(db, conversation, body.message, 1);
    if (step?.id !== body.message) return [];
    const { message } = step;
    if (message.role === "tool") {
      return [
        { ...item, kind: "result", callId: message.callId, text: detail(wordsOf(message)), failed: message.failed },
      ];
    }
    const calls = callsOf(message).map((call) => ({
      id: call.id,
      summary: callInOneLine(call, secrets.mask, 200),
      input: detail(JSON.stringify(call.input, null, 2)),
    }));
    return [{ ...item, kind: "calls", text: textOf(message), calls }];
  }
  const found = stored.webItemsBetween(db, conversation, { ...range, limit: PAGE + 1 });
  return { items: found.slice(-PAGE).flatMap(shown), hasEarlier: found.length > PAGE };
}

export interface ChatSummary {
  id: string;
  title: string | undefined;
  updatedAt: number;
  unread: boolean;
}

export interface ChatState {
  /** Every chat, the most recently active first. */
  chats: ChatSummary[];
  /** Whether this chat waits for an answer, or for a subagent. */
  busy: boolean;
  /** What `/model` can choose, and has chosen here. */
  presets: { name: string; model: string }[];
  preset: string;
}

export function chatState({ config, db }: Assistant, conversation: string): ChatState {
  const modelOf = (name: string): string => config.modelPresets[name]?.model ?? resolveModel(config).name;
  const awaited = ["message", "report", "command", "task"];
  return {
    chats: stored
      .allWebChats(db)
      .map(({ conversation: id, ...chat }) => ({ id: id.slice(WEB_CHANNEL.length + 1), ...chat })),
    busy: entriesOf(db, conversation).some(({ owner, work }) => owner === GATEWAY && awaited.includes(work.kind)),
    presets: [...new Set(["default", ...Object.keys(config.modelPresets)])].map((name) => ({
      name,
      model: modelOf(name),
    })),
    preset: presetOf(config, db, conversation) ?? "default",
  };
}

/** The commands, and then the skills, that a message which begins with `/prefix` may be about to name. */
export async function commandsStartingWith(assistant: Assistant, prefix: string): Promise<MenuEntry[]> {
  const { all } = await assistant.skills("private");
  const skills = all.filter((skill) => isInvocable(skill) && !commandNamed(skill.name));
  return [...COMMAND_MENU, ...skills]
    .filter(({ name }) => name.toLowerCase().startsWith(prefix.toLowerCase()))
    .slice(0, MAX_COMMANDS)
    .map(({ name, description }) => ({ name, description: clip(description, 120) }));
}
