import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { locate } from "../../src/config/paths.ts";
import { carryOver } from "../../src/manage/backup/carry-over.ts";
import { createLoginLink, isLoginLink, listLogins, logIn, revokeAllLogins, useLogin } from "../../src/manage/logins.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { createHome } from "../fakes/home.ts";

const DAY = 24 * 60 * 60_000;
const later = (ms: number) => vi.setSystemTime(Date.now() + ms);
afterEach(() => vi.useRealTimers());

test("a link lasts ten minutes, and a login until it is unused for thirty days", () => {
  const db = openDatabase(IN_MEMORY);
  const [used, left] = [createLoginLink(db), createLoginLink(db)];
  later(9 * 60_000);
  const key = logIn(db, used, "");
  later(2 * 60_000);
  expect(isLoginLink(db, left)).toBe(false);
  for (const days of [29, 29]) {
    later(days * DAY);
    expect(useLogin(db, key)).toBeDefined();
  }
  later(31 * DAY);
  expect([useLogin(db, key), listLogins(db)]).toEqual([undefined, []]);
});

test("revoking all logins also cancels the links", () => {
  const db = openDatabase(IN_MEMORY);
  const key = logIn(db, createLoginLink(db), "");
  const link = createLoginLink(db);
  expect([revokeAllLogins(db), useLogin(db, key), isLoginLink(db, link)]).toEqual([1, undefined, false]);
});

test("a restored backup has the logins of today, and not its own", () => {
  const home = createHome({ config: {} });
  onTestFinished(() => home.remove());
  const paths = locate(home.path(".nanobot/config.json"), undefined, undefined);
  const [backup, present] = [openDatabase(IN_MEMORY), openDatabase(paths.database)];
  const [old, current] = [backup, present].map((db) => logIn(db, createLoginLink(db), ""));
  present.close();
  carryOver(backup, paths);
  expect([old, current].map((key) => useLogin(backup, key) !== undefined)).toEqual([false, true]);
});
