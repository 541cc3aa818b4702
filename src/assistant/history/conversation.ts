// A conversation's stored messages, and the part of them that the model is shown.
import { interrupted } from "../../agent/loop.ts";
import { isAnswer, note, textOf, unansweredCalls, type AnyMessage, type Message } from "../../domain/messages.ts";
import type { Usage } from "../../domain/model.ts";
import type { Audience } from "../../domain/work.ts";
import { findConversation, saveConversation, type ConversationState } from "../../store/conversations.ts";
import type { Database } from "../../store/database.ts";
import { appendMessage, lastMessage, messagesFrom, withImages, type StoredMessage } from "../../store/messages.ts";
import { forgetReadings } from "../../store/readings.ts";
import { removeFromIndex } from "../../store/said.ts";

const IMAGE_GONE = note("[An image was here. It is not shown to you now, to save room.]");
const WITHDRAWN = note("[Left out.]");

/**
 * Messages are only ever appended, and what the model is shown depends only on them and on `state`. So each request
 * extends the previous one, even after a restart, which keeps the provider's prompt cache valid.
 * Create an instance only while holding the conversation's lock.
 */
export class Conversation {
  readonly id: string;
  readonly audience: Audience;
  state: ConversationState;
  /** The latest turn, by the id of its first message. */
  turn: number | undefined;
  readonly #db: Database;
  #window: StoredMessage[] | undefined;

  constructor(db: Database, id: string, audience: Audience) {
    const stored = findConversation(db, id);
    this.#db = db;
    this.id = id;
    this.audience = audience;
    this.state = stored?.state ?? { opened: 0, start: 0 };
    this.turn = lastMessage(db, id)?.turn;
    // When the chat's person becomes a guest or an owner, the model must not see the history of the other role.
    if (stored && stored.audience !== audience) this.reset();
  }

  /** The messages from `state.start` on. They are loaded on first use, so appending a note does not load them. */
  get window(): StoredMessage[] {
    return (this.#window ??= visible(messagesFrom(this.#db, this.id, this.state.start), this.state));
  }

  /** An id above that of every message so far, and no higher than that of the next one. */
  get end(): number {
    return (lastMessage(this.#db, this.id)?.id ?? 0) + 1;
  }

  update(changes: Partial<ConversationState>): void {
    this.state = { ...this.state, ...changes };
    this.#window &&= visible(this.#window, this.state);
    if (changes.withheld?.length) removeFromIndex(this.#db, changes.withheld);
    saveConversation(this.#db, this);
  }

  /**
   * Makes changes in one transaction, as soon as the database can be written. `durably` also flushes them to the disk.
   * If the transaction fails, this object is rolled back too.
   */
  write(changes: () => void, how: "transaction" | "durably" = "transaction"): Promise<void> {
    return this.#db.whenWritable(() => {
      const { state, turn } = this;
      try {
        this.#db[how](changes);
      } catch (error) {
        [this.state, this.turn, this.#window] = [state, turn, undefined];
        throw error;
      }
    });
  }

  /** Empties the model's context, as `/new` does. The stored messages and the chosen model stay. */
  reset(): void {
    this.state = { opened: this.end, start: this.end, preset: this.state.preset };
    this.update({});
    forgetReadings(this.#db, this.id);
  }

  /** Begins a turn, and returns its id. */
  begin(message: Message): number {
    return this.#db.transaction(() => {
      this.update({});
      this.closeCalls();
      this.turn = undefined;
      return (this.turn = this.append(message).id);
    });
  }

  append(message: Message, usage?: Usage): StoredMessage {
    return this.#db.transaction(() => {
      const { id: conversation, audience, turn } = this;
      if (message.role === "user" && message.withdraws) this.update({ withheld: this.withholding(this.end) });
      const stored = appendMessage(this.#db, { conversation, audience, turn, at: Date.now(), message });
      const tokens = usage && usage.input + usage.cacheRead + usage.cacheWrite + usage.output;
      if (tokens) this.update({ measured: { tokens, upTo: stored.id } });
      this.#window?.push(stored);
      return stored;
    });
  }

  /** Gives an "interrupted" result to each tool call that a crash left unanswered. Returns whether there were any. */
  closeCalls(): boolean {
    const latest = messagesFrom(this.#db, this.id, Math.max(this.turn ?? 0, this.state.start));
    const open = unansweredCalls(latest.map(({ message }) => message));
    for (const call of open) this.append(interrupted(call));
    return open.length > 0;
  }

  /** The messages of the latest turn, also those that have left the window. */
  latestTurn(): AnyMessage[] {
    return this.turn === undefined ? [] : this.messagesOfTurn(this.turn);
  }

  messagesOfTurn(turn: number): AnyMessage[] {
    return messagesFrom(this.#db, this.id, turn).flatMap((stored) => (stored.turn === turn ? stored.message : []));
  }

  /** The user messages of the latest turn. */
  asked(): AnyMessage[] {
    return this.latestTurn().filter(({ role }) => role === "user");
  }

  /** Whether the user's latest request got no answer. */
  leftUnanswered(): boolean {
    const last = this.window.findLast(({ message }) => message.role !== "user" || textOf(message));
    return last !== undefined && !isAnswer(last.message);
  }

  /**
   * `state.withheld`, plus the ids of the messages that follow the model's last reply and come before the id `before`.
   */
  withholding(before: number): number[] {
    const since = this.window.slice(this.window.findLastIndex(({ message }) => message.role === "assistant") + 1);
    return [...new Set([...(this.state.withheld ?? []), ...since.map(({ id }) => id).filter((id) => id < before)])];
  }

  /** The messages to send to the model. `trial` previews a change to the state without saving it. */
  messages(trial: Partial<ConversationState> = {}): Message[] {
    return this.#shown(trial).map((stored) => withImages(this.#db, stored));
  }

  /** The same without their images' data, for measuring and summarising. */
  outline(): AnyMessage[] {
    return this.#shown({}).map(({ message }) => message);
  }

  #shown(trial: Partial<ConversationState>): Pick<StoredMessage, "id" | "message">[] {
    const state = { ...this.state, ...trial };
    const { recap, nativeFrom = 0, imagesFrom = 0 } = state;
    const shown = visible(this.window, state).flatMap(({ id, message }): Pick<StoredMessage, "id" | "message">[] => {
      if (message.role === "assistant") {
        const content = message.content.filter((block) => block.type !== "native" || id >= nativeFrom);
        return content.length > 0 ? [{ id, message: { ...message, content } }] : [];
      }
      if (id >= imagesFrom) return [{ id, message }];
      const content = message.content.map((block) => (block.type === "image" ? IMAGE_GONE : block));
      return [{ id, message: { ...message, content } }];
    });
    return recap ? [{ id: 0, message: { role: "user", content: [note(recap.text)] } }, ...shown] : shown;
  }
}

/**
 * Drops messages before `start` and blanks the withheld ones, so that not even a summary or a memory save sees them.
 */
function visible(messages: StoredMessage[], { start, withheld = [] }: ConversationState): StoredMessage[] {
  return messages
    .filter(({ id }) => id >= start)
    .map((stored) =>
      withheld.includes(stored.id) ? { ...stored, message: { ...stored.message, content: [WITHDRAWN] } } : stored,
    );
}
