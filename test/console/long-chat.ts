// Writes a long chat of the console straight into a home's database.
import { text } from "../../src/domain/messages.ts";
import { webConversation } from "../../src/domain/web-chat.ts";
import { openDatabase } from "../../src/store/database.ts";
import { appendMessage } from "../../src/store/messages.ts";
import { addWebItem } from "../../src/store/web-chats.ts";
import type { Home } from "../fakes/home.ts";

/** The owner writes the even messages, and the model the odd ones. */
export function writeLongChat(home: Home, chat: string, messages: number, wordsOf: (index: number) => string): void {
  const db = openDatabase(home.path(".nanobot/config.db"));
  const conversation = webConversation(chat);
  db.transaction(() => {
    let turn: number | undefined;
    for (let index = 0; index < messages; index++) {
      const [words, isUser] = [wordsOf(index), index % 2 === 0];
      addWebItem(
        db,
        conversation,
        isUser ? { kind: "user", text: words, files: [] } : { kind: "reply", text: words, format: "markdown" },
      );
      const message = { role: isUser ? ("user" as const) : ("assistant" as const), content: [text(words)] };
      turn = appendMessage(db, {
        conversation,
        audience: "private",
        turn: isUser ? undefined : turn,
        at: Date.now(),
        message,
      }).turn;
    }
  });
  db.close();
}
