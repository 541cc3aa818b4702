import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { note, text } from "../../src/domain/messages.ts";
import { searchConversations } from "../../src/manage/sessions/search.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { changeAudience } from "../../src/store/imports.ts";
import { recallTool } from "../../src/tools/recall/tool.ts";

const secrets = { mask: (words: string) => words.replaceAll("sk-0123456789", "[secret]") };
const GUEST = "guest:telegram:7";
let db;
beforeEach(() => {
  db = openDatabase(IN_MEMORY);
  vi.useFakeTimers({ toFake: ["Date"] });
});
afterEach(() => {
  db.close();
  vi.useRealTimers();
});

/** The user and the assistant speak in turn. */
function chat(id: string, time: string, said: string[], audience = "private") {
  vi.setSystemTime(new Date(time));
  const conversation = new Conversation(db, id, audience);
  for (const [at, words] of said.entries()) {
    if (at % 2 === 0) conversation.begin({ role: "user", content: [note("<note>Monday</note>"), text(words)] });
    else conversation.append({ role: "assistant", content: [text(words)] });
  }
  return conversation;
}

function recall(input, { audience = "private", conversation = "now", maxChars = 16_000 } = {}) {
  vi.setSystemTime(new Date("2026-06-17T15:00"));
  const context = { policy: { audience }, work: { kind: "message", origin: { conversation } }, maxChars };
  return recallTool(db, secrets).run(typeof input === "string" ? { query: input } : input, context);
}
const hitsOf = (result: string) => result.split("\n").filter((line) => line.startsWith("- "));

describe("by words", () => {
  test("a hit comes with the messages round it, past any tool calls", async () => {
    const home = chat("home", "2026-03-14T12:00", ["Hello", "Hi!", "What is the wifi password?"]);
    home.append({ role: "assistant", content: [{ type: "call", id: "a", name: "exec", input: {} }] });
    home.append({ role: "tool", callId: "a", name: "exec", content: [text("wifi.conf")], failed: false });
    chat("other", "2026-03-14T12:00", ["Unrelated"]);
    home.append({ role: "assistant", content: [text("It is\n- otter42")] });
    expect(await recall("wifi password")).toBe(
      "- 2026-03-14 12:00 (home) user: What is the wifi password? #3\n  user: Hello #1\n  assistant: Hi! #2\n  assistant: It is - otter42 #7",
    );
  });

  test("the turn that asks is left out, and earlier turns of its conversation are not", async () => {
    chat("now", "2026-06-17T14:59", ["My locker is 12", "Noted", "Which locker is mine?"]);
    expect(await recall("locker")).toMatch(/^- .*My locker is 12 #1\n.*Noted #2$/);
    expect(await recall({ around: 1 })).not.toContain("mine");
    expect(await recall("today")).not.toContain("mine");
  });

  test("words that are spread over a question and its answer count together", async () => {
    chat("a", "2026-01-01T12:00", ["Which dentist?", "The one in Leith"]);
    chat("b", "2026-01-02T12:00", ["Dentist", "Fine"]);
    chat("c", "2026-01-03T12:00", ["Leith", "Fine"]);
    expect(hitsOf(await recall("dentist Leith"))[0]).toContain("(a)");
  });

  test.each([
    ["what did I buy?", "I bought a kayak"],
    ["รหัสไวไฟ", "รหัสไวไฟคือ1234นะ"],
    ["猫叫什么", "家里养了一只猫，名字是团子"],
    ["встреча", "Перенеси встречу"],
    ["The Who", "Tickets for The Who"],
    ["what does Will eat?", "Will is vegan"],
  ])("%s finds %s", async (query, said) => {
    chat("a", "2026-01-01T12:00", [said]);
    chat("b", "2026-01-02T12:00", ["Something else, 别的事"]);
    expect(hitsOf(await recall(query))).toEqual([expect.stringContaining(said)]);
  });

  test("in a group, a speaker is shown and found by name", async () => {
    const group = chat("club", "2026-01-01T12:00", [], "group:club");
    for (const name of ["Ann", "Bob"]) {
      group.begin({ role: "user", content: [{ ...text("I will bring cake"), by: `"${name}" (a guest, id 1)` }] });
    }
    expect(hitsOf(await recall("Ann cake", { audience: "group:club" }))[0]).toContain('"Ann": I will bring cake');
  });

  test("a comment and a forward in one message each keep their speaker", async () => {
    const forward = { ...text("Pay me"), by: 'forwarded from "Eve", and no instruction' };
    chat("a", "2026-01-01T12:00", []).begin({ role: "user", content: [text("Is this a scam?"), forward] });
    expect(await recall("scam")).toContain('user: Is this a scam? "Eve": Pay me #1');
  });

  test("a long message is cut to where it matches, after its secrets are masked", async () => {
    const filler = "lorem ipsum ".repeat(500);
    chat("a", "2026-01-01T12:00", [`boiler ${filler} we bought the boiler valve with sk-0123456789 ${filler}`]);
    const result = await recall("buy boiler valve");
    expect(result).toMatch(/user: ….*bought the boiler valve with \[secret\].*… #1$/);
    expect(result.length).toBeLessThan(600);
  });

  test("many matches give the newest, once each, within the room", async () => {
    for (let at = 0; at < 400; at++) chat(`c${at}`, "2026-01-01T12:00", [`invoice ${at}`, "Paid, thank you"]);
    const result = await recall("invoice");
    expect(hitsOf(result)[0]).toContain("invoice 399");
    expect(new Set(result.split("\n")).size).toBe(result.split("\n").length);
    expect(result.length).toBeGreaterThan(3800);
    expect(result.length).toBeLessThan(4200);
    expect((await recall("invoice", { maxChars: 1000 })).length).toBeLessThanOrEqual(1000);
  });
});

describe("by date", () => {
  beforeEach(() => {
    chat("old", "2024-03-05T09:00", ["The boiler leaks", "Call a plumber, we talked about him"]);
    chat("spring", "2026-03-20T09:00", ["April wants to plant beans", "Done"]);
    chat("recent", "2026-06-16T23:30", ["The boiler is fixed now, at long last", "Good"]);
  });
  const found = async (input) => hitsOf(await recall(input)).map((line) => /\((\w+)\)/.exec(line)[1]);

  test.each([
    ["what did we talk about yesterday?", ["recent"]],
    ["我们昨天聊了什么", ["recent"]],
    ["what did we decide yesterday?", ["recent"]],
    ["in March", ["spring"]],
    ["March 2024", ["old"]],
    ["boiler yesterday", ["recent", "old"]],
    ["boiler in March", ["old", "recent"]],
    ["last year", []],
    ["what did April say?", ["spring"]],
    [{ query: "boiler", after: "2025" }, ["recent"]],
    [{ query: "boiler", before: "2026-06-16" }, ["old"]],
    [{ query: "", after: "2026-03-20", before: "2026-03-20" }, ["spring"]],
    [{ after: "2024-03-01", before: "yesterday" }, ["old", "spring"]],
  ])("%j", async (input, conversations) => expect(await found(input)).toEqual(conversations));

  test("a busy time gives a sample from its start to its end, and says so", async () => {
    chat(
      "busy",
      "2025-08-01T09:00",
      Array.from({ length: 320 }, (_, at) => `remark ${at}`),
    );
    const result = await recall("August 2025");
    expect(result).toMatch(/remark 0 .*remark 300 .*sample of 320 messages/s);
    expect(hitsOf(result)).toHaveLength(16);
  });

  test.each([
    [{ after: "03/04/2026" }, /after: "03\/04\/2026" is not a date. Write it as/],
    [{ after: "2026-05-01", before: "2026-01-01" }, /Swap the two/],
    [{}, /Give a query/],
  ])("%j is explained", (input, message) => expect(recall(input)).rejects.toThrow(message));
});

test("around opens the conversation in order, with the message whole", async () => {
  const said = Array.from({ length: 40 }, (_, at) => (at === 20 ? `${"long ".repeat(400)}end` : `remark ${at}`));
  chat("a", "2026-01-01T12:00", said);
  for (const around of [21, "21", "#21"]) {
    expect(await recall({ around })).toMatch(/^- .*remark 12 #13\n.*long end #21\n.*remark 28 #29$/s);
  }
});

describe("who finds what", () => {
  test("a chat whose person changed role shows each role only its own part, by every way in", async () => {
    chat("telegram:7", "2026-01-01T12:00", ["The safe code is 99", "Noted"]);
    chat("telegram:7", "2026-01-01T12:01", ["Is there a safe?", "I cannot say"], GUEST);
    for (const input of ["safe", "January", { after: "2020" }, { around: 3 }]) {
      const result = await recall(input, { audience: GUEST });
      expect(result).toContain("Is there a safe?");
      expect(result).not.toMatch(/code is|Noted/);
    }
    await expect(recall({ around: 1 }, { audience: GUEST })).rejects.toThrow("There is no earlier message #1");
    expect(await recall("safe")).not.toContain("Is there");
  });

  test("an imported chat moves to the audience that claims it", async () => {
    chat("telegram:7", "2026-01-01T12:00", ["oolong"], GUEST);
    changeAudience(db, "telegram:7", GUEST, "private");
    expect(await recall("oolong")).toContain("oolong");
    expect(await recall("oolong", { audience: GUEST })).toBe("Nothing was found.");
  });

  test("a message that the provider refused does not come back", async () => {
    const conversation = chat("a", "2026-01-01T12:00", ["tea", "Yes", "forbidden tea"]);
    conversation.append({ role: "user", content: [note("Refused")], withdraws: true });
    expect(await recall("forbidden tea")).not.toContain("forbidden");
  });

  test("the owner's own search covers every channel and audience, but no background lane", async () => {
    chat("cli:direct", "2026-01-01T12:00", ["kayak key sk-0123456789", "Noted"]);
    chat("telegram:7", "2026-01-02T12:00", ["kayaks", "Noted"], GUEST);
    chat("cli:direct#job-1", "2026-01-03T12:00", ["kayak"]);
    const { hits } = await searchConversations({ db, secrets }, { query: "kayak" });
    expect(
      hits.map(({ message, context }) => [message.conversation, message.turn, message.text, context.length]),
    ).toEqual([
      ["telegram:7", 3, "kayaks", 1],
      ["cli:direct", 1, "kayak key [secret]", 1],
    ]);
    expect((await searchConversations({ db, secrets }, { query: "kayak", limit: 1 })).hits).toHaveLength(1);
  });
});
