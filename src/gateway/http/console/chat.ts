// The chat screen. A browser asks for what has changed since it last looked, and the answer waits until something has.
// It names the last item that it holds, so a reload, a second tab and a restart of the gateway need no code of their own.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import {
  isWebChatId,
  MAX_WEB_FILE_BYTES,
  MAX_WEB_FILES,
  WEB_OWNER,
  webConversation,
} from "../../../domain/web-chat.ts";
import { NotFoundError } from "../../../lib/errors.ts";
import * as chats from "../../../manage/web-chats.ts";
import type { LiveTurn } from "../../web-channel.ts";
import { defineRoute, HttpError, type Route } from "../route.ts";
import { LOGIN } from "./login.ts";
import { operation, type OperationContext } from "./operation.ts";

/** Less than the minute after which proxies give up. */
const WAIT_MS = 25_000;
const MAX_TEXT = 1_000_000;

const id = z.string().refine(isWebChatId, "is not an id");

/** Revisions count from 0 at each start, so they go with an id of that start. */
const startId = (): string => randomUUID();

/** What a browser holds already. */
const heldByBrowser = z.object({
  stored: z.string(),
  item: z.int(),
  turn: z.object({ id: z.string(), revision: z.int(), length: z.int() }).optional(),
});

async function updates(
  chat: string,
  had: z.output<typeof heldByBrowser> | undefined,
  context: OperationContext,
): Promise<ChatUpdate> {
  const { assistant, gateway, call } = context;
  const { web } = gateway;
  const conversation = webConversation(chat);
  const stored = (): string => `${call.serverState(startId)}:${web.revision()}`;
  function hasChanged(): boolean {
    const turn = web.liveTurn(conversation);
    return had?.stored !== stored() || had.turn?.id !== turn?.id || had.turn?.revision !== turn?.revision;
  }
  if (!hasChanged()) {
    await nextChange(context, hasChanged);
    // The login may have been revoked during the wait.
    if (!(await LOGIN.identify(call))) throw new HttpError(401, LOGIN.refusal);
  }

  const turn = web.liveTurn(conversation);
  const isOnlyTurn = had?.stored === stored() && hasChanged();
  const from = turn && turn.id === had?.turn?.id ? had.turn.length : 0;
  const page = chats.readChat(assistant, conversation, { after: had?.item });
  return {
    ...page,
    stored: stored(),
    turn: turn && { ...turn, text: turn.text.slice(from), length: turn.text.length },
    state: isOnlyTurn ? undefined : { ...chats.chatState(assistant, conversation), open: web.openButtons() },
  };
}

export interface ChatUpdate extends chats.ChatPage {
  stored: string;
  /** Its `text` is only what the browser lacks, and `length` that of the whole. */
  turn?: LiveTurn & { length: number };
  /** Absent when only the turn has changed. `open` is the data of the buttons that can still be pressed. */
  state?: chats.ChatState & { open: string[] };
}

/** Resolves when `hasChanged`, when the browser hangs up, or when the wait is over. */
function nextChange({ gateway: { web }, signal }: OperationContext, hasChanged: () => boolean): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, WAIT_MS);
    const check = (): void => (hasChanged() ? end() : undefined);
    web.listeners.add(check);
    signal.addEventListener("abort", end);
    function end(): void {
      clearTimeout(timer);
      web.listeners.delete(check);
      resolve();
    }
  });
}

export const CHAT = {
  "chat/updates": operation({ chat: id, had: heldByBrowser.optional() }, ({ chat, had }, context) =>
    updates(chat, had, context),
  ),

  "chat/earlier": operation({ chat: id, before: z.int() }, ({ chat, before }, { assistant }) =>
    chats.readChat(assistant, webConversation(chat), { before }),
  ),

  /** When this answers, the message is on the disk. Sending the same `key` again does nothing. */
  "chat/send": operation(
    {
      chat: id,
      key: id,
      text: z.string().max(MAX_TEXT, "A message has at most 1,000,000 characters. Attach it as a file."),
      files: z.array(id).max(MAX_WEB_FILES, `A message has at most ${MAX_WEB_FILES} files.`),
    },
    (message, { assistant, gateway }) => {
      chats.sendMessage(assistant.db, message, gateway.web.receive);
      gateway.web.changed();
    },
  ),

  "chat/press": operation({ chat: id, data: z.string() }, ({ chat, data }, { assistant, gateway }) => {
    chats.addNotice(assistant.db, webConversation(chat), gateway.web.press(WEB_OWNER, data));
    gateway.web.changed();
  }),

  "chat/read": operation({ chat: id, item: z.int() }, ({ chat, item }, { assistant, gateway }) => {
    chats.markWebChatRead(assistant.db, webConversation(chat), item);
    gateway.web.changed();
  }),

  "chat/rename": operation({ chat: id, title: z.string() }, ({ chat, title }, { assistant, gateway }) => {
    chats.renameChat(assistant.db, webConversation(chat), title);
    gateway.web.changed();
  }),

  "chat/commands": operation({ prefix: z.string().max(200) }, ({ prefix }, { assistant }) =>
    chats.commandsStartingWith(assistant, prefix),
  ),
};

export const FILE_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/api/files",
    needs: LOGIN,
    maxBodyBytes: MAX_WEB_FILE_BYTES,
    async handle({ context, services, body }) {
      const name = (context.req.query("name") || "file").slice(-200);
      return context.json(chats.addWebFile(services().assistant.db, name, await body()));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/api/files/:id",
    needs: LOGIN,
    handle({ context, services }) {
      const bytes = chats.webFileBytes(services().assistant.db, context.req.param("id") ?? "");
      if (!bytes) throw new NotFoundError("The chat no longer keeps a copy of this file.");
      // Whatever the file is, a browser must not open it as a page of this origin.
      const headers = { "content-type": "application/octet-stream", "content-disposition": "attachment" };
      return context.body(bytes as Uint8Array<ArrayBuffer>, 200, headers);
    },
  }),
];
