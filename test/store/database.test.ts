import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { text } from "../../src/domain/messages.ts";
import { saveConversation } from "../../src/store/conversations.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { tryLock } from "../../src/store/lock.ts";
import { appendMessage, messagesFrom } from "../../src/store/messages.ts";
import { scratchHome } from "../assistant/scratch.ts";

test("a database from a newer version is refused and left byte for byte", () => {
  const path = scratchHome().path("new.db");
  const db = openDatabase(path);
  expect(db.get("PRAGMA journal_mode")).toEqual({ journal_mode: "wal" });
  db.exec("PRAGMA user_version = 999");
  db.close();
  const before = readFileSync(path);
  expect(() => openDatabase(path)).toThrow("newer version");
  expect(readFileSync(path).equals(before)).toBe(true);
});

test("a file that is no database is named, with what to do", () => {
  const path = scratchHome().write("bad.db", "not a database, but long enough to have a header".repeat(9));
  expect(() => openDatabase(path)).toThrow(/bad\.db.*move it away/);
});

test("a message comes back whole, and a failed transaction leaves nothing", () => {
  const db = openDatabase(IN_MEMORY);
  const row = {
    conversation: "c",
    audience: "private",
    at: 1,
    message: { role: "user", content: [text("a\0b 🙂")] },
  } as const;
  saveConversation(db, { id: "c", audience: "private", state: { opened: 0, start: 0 } });
  appendMessage(db, row);
  const halfDone = () => {
    appendMessage(db, row);
    throw new Error("crash");
  };
  expect(() => db.durably(halfDone)).toThrow("crash");
  expect(messagesFrom(db, "c", 0).map(({ message }) => message)).toEqual([row.message]);
});

test("a lock has one holder at a time", () => {
  const { dir } = scratchHome();
  const release = tryLock(dir, "a")!;
  expect([tryLock(dir, "a"), tryLock(dir, "b")]).toEqual([undefined, expect.any(Function)]);
  release();
  expect(tryLock(dir, "a")).toBeDefined();
});
