import { afterEach, expect, test, vi } from "vitest";
import { createLoginLink, isLoginLink, listLogins, logIn, revokeAllLogins, useLogin } from "../../src/manage/logins.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";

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
