// The console's chat as a channel. Its messages are admitted, queued and answered as any channel's are. Its "platform"
// is the database: a reply moves from the outbox into the chat in one transaction, whether or not a browser is open.
// Only the text that is still streaming is kept in memory.
import { randomUUID } from "node:crypto";
import type { Assistant, Watcher } from "../assistant/assistant.ts";
import { ChannelError, conversationAt, type Attachment } from "../domain/channel.ts";
import { callsOf, textOf } from "../domain/messages.ts";
import type { Database } from "../store/database.ts";
import type { InboxEntry } from "../store/inbox.ts";
import { lastMessage, messagesFrom } from "../store/messages.ts";
import { nextInOutbox, removeFromOutbox, type OutboxMessage } from "../store/outbox.ts";
import { addNewSteps, addWebFile, addWebItem, attachWebFile, webFileBytes } from "../store/web-chats.ts";

/** What a running turn has shown since its last stored step. */
export interface LiveTurn {
  /** Changes whenever `text` starts anew. Until then the text only grows. */
  id: string;
  text: string;
  /** Why the model is being asked again. */
  retry?: string;
  output?: { callId: string; text: string };
  /** Counts its changes. */
  revision: number;
}

export interface WebChannel {
  /** Moves what the outbox holds for a chat (see `chatOf`) into that chat. */
  wake(chat: string): void;
  watch(entry: InboxEntry): Watcher;
  download(attachment: Attachment): Buffer;
  liveTurn(conversation: string): LiveTurn | undefined;
  /** Counts the changes to what is stored of any chat, and to which of them are busy. */
  revision(): number;
  /** Call it after such a change. */
  changed(): void;
  /** They are called after each change, also of a live turn. */
  listeners: Set<() => void>;
}

export function openWebChannel(assistant: Assistant): WebChannel {
  const { db } = assistant;
  const turns = new Map<string, LiveTurn>();
  const listeners = new Set<() => void>();
  let revision = 0;

  // A change may be made inside a transaction, and listeners must not look before that has ended.
  const notify = (): void => queueMicrotask(() => listeners.forEach((listener) => listener()));
  function changed(): void {
    revision++;
    notify();
  }
  const store = (change: () => unknown): void => db.eventually(() => (change(), changed()));

  function watch({ work }: InboxEntry): Watcher {
    const { conversation } = work.origin;
    let turn: LiveTurn;
    const startAnew = (retry?: string): void => {
      turn = { id: randomUUID(), text: "", retry, revision: 0 };
      turns.set(conversation, turn);
    };
    startAnew();
    changed();
    return {
      show(event) {
        if (event.type === "text") Object.assign(turn, { text: turn.text + event.delta, retry: undefined });
        else if (event.type === "output") turn.output = { callId: event.callId, text: event.text };
        else if (event.type === "retry") startAnew(event.reason);
        else if (event.type === "diff") {
          const { type: kind, ...diff } = event;
          store(() => addWebItem(db, conversation, { kind, ...diff }));
        } else if (event.type === "message" && (event.message.role === "tool" || callsOf(event.message).length > 0)) {
          // An answer's text stays until the reply takes its place, so that it never blinks.
          startAnew();
          store(() => addNewSteps(db, conversation));
        }
        turn.revision++;
        notify();
      },
      end() {
        if (turns.get(conversation) === turn) turns.delete(conversation);
        changed();
      },
    };
  }

  return {
    wake: (chat) =>
      store(() => {
        for (let outgoing = nextInOutbox(db, chat); outgoing; outgoing = nextInOutbox(db, chat)) {
          addToChat(db, outgoing, assistant.secrets.mask);
          removeFromOutbox(db, outgoing);
        }
      }),
    watch,
    download({ source }) {
      const bytes = webFileBytes(db, source);
      if (!bytes) throw new ChannelError("rejected", "It is no longer kept. Attach it again.");
      return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    },
    liveTurn: (conversation) => turns.get(conversation),
    revision: () => revision,
    changed,
    listeners,
  };
}

function addToChat(db: Database, outgoing: OutboxMessage, mask: (text: string) => string): void {
  const { address, format = "markdown", buttons, failed, run } = outgoing;
  const conversation = conversationAt(address);
  if (outgoing.file) {
    const file = addWebFile(db, outgoing.fileName ?? "file", outgoing.file);
    addWebItem(db, conversation, { kind: "file", file, path: outgoing.text });
    return attachWebFile(db, file.id, conversation);
  }
  const isFromTurn = format === "markdown" && run === undefined;
  const text = isFromTurn ? withoutShownText(db, conversation, outgoing.text, mask) : outgoing.text;
  if (text.trim()) addWebItem(db, conversation, { kind: "reply", text, format, failed, buttons });
  else addNewSteps(db, conversation);
}

/** An answer begins with what the model said beside its tool calls. Other chats need that, but this one has shown it. */
function withoutShownText(db: Database, conversation: string, answer: string, mask: (text: string) => string): string {
  const turn = lastMessage(db, conversation)?.turn;
  const steps = turn === undefined ? [] : messagesFrom(db, conversation, turn);
  return steps
    .filter(({ message }) => callsOf(message).length > 0)
    .map(({ message }) => mask(textOf(message).trim()))
    .reduce(
      (rest, shown) => (shown && `${rest}\n\n`.startsWith(`${shown}\n\n`) ? rest.slice(shown.length + 2) : rest),
      answer,
    );
}
