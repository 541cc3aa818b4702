import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { loadConfig } from "../../src/config/config.ts";
import { text, textOf } from "../../src/domain/messages.ts";
import { addHook, createToken, revokeCaller, listHooks, useToken } from "../../src/manage/callers.ts";
import { pruneOldData } from "../../src/manage/housekeeping.ts";
import { getStatus } from "../../src/manage/status/status.ts";
import { saveApiChat, takeApiChat } from "../../src/store/api-chats.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { messagesFrom } from "../../src/store/messages.ts";
import { scratchHome } from "../assistant/scratch.ts";

const FILE = ".nanobot/config.state/callers.json";
const HOOK = { name: "ci", message: "Look", kind: "task", owner: false } as const;

function setUp() {
  const home = scratchHome({});
  const db = openDatabase(IN_MEMORY);
  onTestFinished(() => db.close());
  return { home, db, config: loadConfig({}, {}) };
}

test.each([
  [{ name: "a/b" }, /name begins with a letter/],
  [{ name: "CI" }, /There is a hook ci already.*hooks remove ci/],
  [{ name: "new", message: " " }, /needs a message/],
  [{ name: "new", skill: "wether" }, /no skill wether.*weather/],
  [{ name: "new", skill: "weather", kind: "reminder" as const }, /runs no skill/],
])("a hook with %j is refused", async (input, reason) => {
  const { config, db } = setUp();
  await addHook(config, db, HOOK);
  await expect(addHook(config, db, { ...HOOK, ...input })).rejects.toThrow(reason);
  expect(await listHooks(config, db)).toMatchObject([{ name: "ci", url: "http://127.0.0.1:18790/hooks/ci" }]);
});

test("a token that takes a revoked one's name is somebody else", () => {
  const { config, db } = setUp();
  const first = useToken(config, db, createToken(config, "app", false));
  revokeCaller(config, "tokens", "app");
  expect(useToken(config, db, createToken(config, "app", false))?.id).not.toBe(first?.id);
});

test("the file is private, and when it is damaged status says so and nothing overwrites it", async () => {
  const { home, config } = setUp();
  createToken(config, "app", true);
  expect(statSync(home.path(FILE)).mode & 0o777).toBe(0o600);
  home.write(FILE, '{"tokens": [');
  expect(() => createToken(config, "other", false)).toThrow(/damaged/);
  expect((await getStatus(config, { live: false })).find(({ name }) => name === "api")?.status).toBe("error");
  expect(home.read(FILE)).toBe('{"tokens": [');
});

test("a restore brings back what was lost, keeps what was made since, and revives nothing that was revoked", async () => {
  const { home, config, db } = setUp();
  await home.run(["tokens"]);
  const [lost, revoked] = ["lost", "revoked"].map((name) => createToken(config, name, false));
  await addHook(config, db, HOOK);
  await home.run(["backup", "saved.tgz"]);
  revokeCaller(config, "tokens", "revoked");
  home.write(FILE, '{"tokens": [], "hooks": []}');
  const later = createToken(config, "later", false);

  expect((await home.run(["restore", "saved.tgz", "--yes"])).stdout).toMatch(/stay revoked:\s+revoked \(API token\)/);
  expect([lost, revoked, later].map((token) => useToken(config, db, token)?.name)).toEqual([
    "lost",
    undefined,
    "later",
  ]);
  expect(await listHooks(config, db)).toMatchObject([{ name: "ci" }]);
  expect(statSync(home.path(FILE)).mode & 0o777).toBe(0o600);
});

test("the copy of a client's history is deleted once its chat has been idle for a week", () => {
  const { config, db } = setUp();
  for (const id of ["api:old", "api:new"]) {
    const conversation = new Conversation(db, id, "private");
    conversation.begin({ role: "user", content: [text("Copied")], copied: true });
    conversation.begin({ role: "user", content: [text("Asked")] });
    saveApiChat(db, id, id);
  }
  db.run("UPDATE api_chats SET used_at = used_at - 8 * 86400000 WHERE conversation = 'api:old'");
  pruneOldData(config, db);
  const left = (id: string) => [takeApiChat(db, id), ...messagesFrom(db, id, 0).map(({ message }) => textOf(message))];
  expect([left("api:old"), left("api:new")]).toEqual([
    [undefined, "Asked"],
    ["api:new", "Copied", "Asked"],
  ]);
});
