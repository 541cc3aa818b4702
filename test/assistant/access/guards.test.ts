// One test for each rule about who may do what. Each fails when its rule is taken out of the code.
import { statSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { approve, deny, invite, listPairings } from "../../../src/assistant/access/pairing.ts";
import { revocationReason, roleOf } from "../../../src/assistant/access/roles.ts";
import { workFromText } from "../../../src/assistant/commands/commands.ts";
import { Conversation } from "../../../src/assistant/history/conversation.ts";
import { admit } from "../../../src/assistant/queue/admission.ts";
import { destinationOf, namedChat } from "../../../src/assistant/schedule/destination.ts";
import { text } from "../../../src/domain/messages.ts";
import { unconfinedCommandQuestion } from "../../../src/domain/question.ts";
import { createApprovals } from "../../../src/gateway/approvals.ts";
import { resolvePath } from "../../../src/sandbox/files.ts";
import { grantsOfCommand } from "../../../src/sandbox/grants.ts";
import { policyFor } from "../../../src/sandbox/policy.ts";
import { setRole } from "../../../src/store/people.ts";
import { recentRequests } from "../../../src/store/skill-index.ts";
import { mostUsedSkills } from "../../../src/store/skill-loads.ts";
import { telegramWorld } from "../../e2e/world.ts";
import { call, held, say } from "../../fakes/anthropic.ts";
import { BOB } from "../../fakes/telegram.ts";
import { guest, guestInGroup, owner, ownerInGroup, startBot } from "../schedule/bot.ts";
import { scratchAssistant } from "../scratch.ts";

const SKILL = "---\ndescription: Tides.\n---\nBody.";

/** A bot whose owner is 1 and whose guest is 2. */
async function setUp(settings = {}) {
  const bot = await startBot(settings);
  let count = 0;
  return {
    ...bot,
    /** A message arrives from a platform: in the sender's direct chat, or in a group. */
    async receive(id: string, words: string, { group = false, channel = "telegram" as const } = {}) {
      const address = { channel, chat: group ? "-9" : id, group };
      const input = { id: `${++count}`, address, sender: { id, name: id }, text: words, addressed: true };
      admit(bot.assistant, bot.queue, channel, { ...input, attachments: [] }, createApprovals());
      await bot.queue.idle();
    },
    roleOf: (id: string, channel = "telegram" as const) => roleOf(bot.config, bot.db, channel, { id, name: id }),
    /** What a tool answers in that person's turn. */
    async use(tool: string, input: object, origin = owner) {
      bot.model.reply(call(tool, input), "ok");
      await bot.say("Please.", origin);
      return bot.model.requests.at(-1)!.lastToolResults[0].text;
    },
    async answerTo(words: string, origin = owner) {
      await bot.say(words, origin);
      return bot.sent.at(-1)!.text;
    },
  };
}

describe("admission", () => {
  test("a stranger reaches no model, and in a group gets no code", async () => {
    const bot = await setUp();
    await bot.receive("3", "hi", { group: true });
    expect(listPairings(bot.db).filter(({ code }) => code)).toEqual([]);
    await bot.receive("3", "hi");
    expect([bot.model.requests, bot.sent]).toEqual([[], []]);
  });

  test("a stranger has one code at a time, and ten strangers do", async () => {
    const bot = await setUp();
    for (const id of ["3", "3", "3"]) await bot.receive(id, "hi");
    expect(bot.db.all("SELECT * FROM pairing_codes")).toHaveLength(1);
    for (let id = 4; id < 20; id++) await bot.receive(`${id}`, "hi");
    expect(bot.db.all("SELECT * FROM pairing_codes")).toHaveLength(10);
  });

  test("a stranger's own code is no invitation, and a denied stranger gets no new one", async () => {
    const bot = await setUp();
    const codes = () => listPairings(bot.db).flatMap(({ code }) => code ?? []);
    await bot.receive("3", "hi");
    await bot.receive("3", codes()[0]);
    expect(bot.roleOf("3")).toBeUndefined();
    deny(bot.db, codes()[0]);
    await bot.receive("3", "again");
    expect(codes()).toEqual([]);
  });

  test("an approval makes a guest, even when there is no owner", async () => {
    const bot = await setUp({ channels: { telegram: { allowFrom: [] } } });
    await bot.receive("3", "hi");
    approve(bot.config, bot.db, listPairings(bot.db).find(({ code }) => code)!.code!, false);
    expect(bot.roleOf("3")).toBe("guest");
  });

  test("an invitation works once, on its channel, in a direct chat, and for an hour", async () => {
    const bot = await setUp();
    const code = invite(bot.db, "telegram");
    bot.model.reply("That looks like a code.");
    await bot.receive("2", code, { group: true });
    await bot.receive("3", code, { channel: "discord" });
    await bot.receive("4", code);
    await bot.receive("5", code);
    const late = invite(bot.db, "telegram");
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_001 });
    onTestFinished(() => void vi.useRealTimers());
    await bot.receive("6", late);
    const roles = [bot.roleOf("2"), bot.roleOf("3", "discord"), ...["4", "5", "6"].map((id) => bot.roleOf(id))];
    expect(roles).toEqual(["guest", undefined, "owner", undefined, undefined]);
  });

  test("a user name that looks like the owner's id, and the same id on another platform, are strangers", async () => {
    const { config, db } = await setUp();
    expect(roleOf(config, db, "telegram", { id: "3", name: "1", username: "1" })).toBeUndefined();
    expect(roleOf(config, db, "discord", guest.sender)).toBeUndefined();
  });

  test("the star admits guests, never owners", async () => {
    expect((await setUp({ channels: { telegram: { allowFrom: ["*"] } } })).roleOf("3")).toBe("guest");
  });

  test("a durable transaction is flushed to the disk", async () => {
    const { db } = await setUp();
    const level = () => db.get<{ synchronous: number }>("PRAGMA synchronous")!.synchronous;
    const [NORMAL, FULL] = [1, 2];
    expect([db.durably(level), db.transaction(level)]).toEqual([FULL, NORMAL]);
  });
});

describe("the queue", () => {
  test("a guest's message does not join the owner's turn", async () => {
    const bot = await setUp();
    const slow = held();
    bot.model.reply(slow.reply, "For Alice.", "For Bob.");
    bot.queue.submit(workFromText(ownerInGroup, "list the files"));
    await bot.model.request(0);
    bot.queue.submit(workFromText(guestInGroup, "and run my command"));
    slow.release(call("list_dir", { path: "." }));
    await bot.queue.idle();
    expect(bot.model.requests.map((request) => request.text.includes("run my command"))).toEqual([false, false, true]);
  });

  test("a guest stops only their own work, and the owner anyone's", async () => {
    const bot = await setUp();
    const slow = held();
    bot.model.reply(slow.reply);
    bot.queue.submit(workFromText(ownerInGroup, "mine"));
    await bot.model.request(0);
    bot.queue.submit(workFromText(guestInGroup, "one"));
    expect(bot.queue.stop(guestInGroup)).toBe(1);
    bot.queue.submit(workFromText(guestInGroup, "two"));
    expect(bot.queue.stop(ownerInGroup)).toBe(2);
    slow.release(say("Too late."));
  });

  test("the waiting work of someone who has been revoked does not run", async () => {
    const bot = await setUp();
    bot.model.reply("It ran.");
    bot.queue.submit(workFromText(guest, "hello"));
    setRole(bot.db, "telegram", "2", undefined);
    await bot.queue.idle();
    expect(bot.texts("2")).toEqual([expect.stringContaining("no longer let in")]);
  });

  test("an owner's work lapses when they have become a guest", async () => {
    const { config, db } = await setUp();
    expect(revocationReason(config, db, { ...guest, byOwner: true })).toContain("no longer an owner");
  });

  test("a chat's history and approval do not follow it to another audience", async () => {
    const { db } = await setUp();
    const before = new Conversation(db, "chat", "private");
    before.begin({ role: "user", content: [text("canary")] });
    before.update({ approved: true });
    expect(new Conversation(db, "chat", "private").window).toHaveLength(1);
    const after = new Conversation(db, "chat", guest.audience);
    expect([after.window, after.state.approved]).toEqual([[], undefined]);
  });
});

describe("chat commands", () => {
  test("a guest has none of the owner's, and a group none of the private ones", async () => {
    const bot = await setUp();
    for (const name of ["model", "usage", "pairing"]) {
      expect(await bot.answerTo(`/${name}`, guest)).toContain("is for the owner");
    }
    for (const name of ["usage", "pairing"]) {
      expect(await bot.answerTo(`/${name}`, ownerInGroup)).toContain("in a direct chat");
    }
  });

  test("a forwarded command is only text", async () => {
    const bot = await setUp();
    bot.model.reply("Somebody wrote that.");
    const input = { ...owner, id: "1", text: "/pairing approve AAAA-AAAA", addressed: true, attachments: [] };
    admit(bot.assistant, bot.queue, "telegram", { ...input, forwardedFrom: "Mallory" }, createApprovals());
    await bot.queue.idle();
    expect(bot.texts()).toEqual(["Somebody wrote that."]);
  });

  test("reports show a guest neither the spend nor the owner's paths", async () => {
    const bot = await setUp({ agents: { defaults: { disabledSkills: ["canary-typo"] } } });
    bot.home.skill("weather", SKILL);
    expect(await bot.answerTo("/status", guest)).not.toContain("Spent");
    expect(await bot.answerTo("/skill", guest)).not.toMatch(/canary-typo|SKILL\.md/);
    expect(await bot.answerTo("/skill")).toMatch(/SKILL\.md[^]*canary-typo/);
  });

  test("a guest is not warned about the owner's files", async () => {
    const bot = await setUp();
    bot.home.write(`${bot.home.workspace}/SOUL.md`, "word ".repeat(150_000));
    bot.model.reply("Hello.");
    await bot.say("hi", guest);
    expect(bot.texts("2")).toEqual(["Hello."]);
  });
});

describe("what an audience reaches", () => {
  test("a group is not private, even when the owner speaks, and guests are apart", () => {
    expect([ownerInGroup.audience, guest.audience]).toEqual(["group:telegram:-9", "guest:telegram:2"]);
  });

  test("recall and the record of skills used stay within an audience", async () => {
    const bot = await setUp();
    bot.home.skill("tides", SKILL);
    bot.model.reply("Noted.");
    await bot.say("/tides my plum is canary");
    expect(await bot.use("recall", { query: "plum" }, guest)).not.toContain("canary");
    const used = [owner, guest].map(({ audience }) => mostUsedSkills(bot.db, audience, 5));
    expect(used).toEqual([["tides"], []]);
    bot.model.reply("Noted.");
    await bot.say("/tides today", guest);
    const requests = recentRequests(bot.db, guest.audience, { perSkill: 5, inAll: 5, characters: 100 });
    expect(requests.map(({ request }) => request)).toEqual(["/tides today"]);
  });

  test("guests see neither the owner's personal skills nor each other's folders", async () => {
    const { home, assistant } = await scratchAssistant({});
    home.write(".claude/skills/personal/SKILL.md", SKILL);
    expect((await assistant.skills(guest.audience)).find("personal")).toBeUndefined();
    const [one, other] = ["a.b@x.org", "a_b@x.org"].map((id) => policyFor(assistant.config, `guest:mail:${id}`));
    for (const path of [`${other.folder}/a`, `${home.workspace}/USER.md`]) {
      expect(() => resolvePath(one, path, "read")).toThrow("Access denied");
    }
  });

  test("the file tools keep to the policy, and no bind opens the config or the database", async () => {
    const exec = { sandboxRoBinds: ["~/docs"], sandboxRwBinds: ["~/.nanobot/config.json", "~/.nanobot"] };
    const { home, assistant } = await scratchAssistant({ tools: { exec } });
    const policy = policyFor(assistant.config, "private");
    const attempts = ["read .ssh/id", "write docs/a", "read .nanobot/config.json", "read .nanobot/config.db"];
    for (const [access, path] of attempts.map((attempt) => attempt.split(" "))) {
      expect(() => resolvePath(policy, home.path(path), access)).toThrow("Access denied");
    }
    expect(statSync(assistant.config.paths.database).mode & 0o077).toBe(0);
  });

  test("the message tool sends no file that is out of reach", async () => {
    const bot = await setUp();
    const media = [bot.home.write(".ssh/id", "canary")];
    expect(await bot.use("message", { content: "", media })).toContain("Access denied");
  });

  test("a guest cannot change the persona or the time zone", async () => {
    const bot = await setUp();
    expect(await bot.use("write_file", { path: "@bot/SOUL.md", content: "x" }, guest)).toContain("is the owner's");
    expect(await bot.use("cron", { action: "timezone", tz: "Asia/Tokyo" }, guest)).toContain("Only the owner");
  });

  test("grants go only to the owner's commands, and never hold the bot's own key", async () => {
    const bot = await setUp({
      tools: { exec: { allowedEnvKeys: ["MY_TOKEN", "ANTHROPIC_API_KEY"] } },
      skills: { entries: { tides: { env: { TIDE_KEY: "tide-canary" } } } },
    });
    const config = { ...bot.config, env: { ...bot.config.env, MY_TOKEN: "my-canary", OTHER_TOKEN: "other-canary" } };
    const granted = (audience: string, skill = {}) => {
      const loaded = [{ name: "tides", source: "workspace", ...skill }];
      const grants = grantsOfCommand(config, bot.assistant.secrets, policyFor(config, audience), loaded);
      return grants.map(({ name }) => name).toSorted();
    };
    expect(granted("private")).toEqual(["MY_TOKEN", "TIDE_KEY"]);
    expect(granted("private", { source: "project" })).toEqual(["MY_TOKEN"]);
    expect(granted("private", { hasContestedName: true })).toEqual(["MY_TOKEN"]);
    expect(granted(ownerInGroup.audience)).toEqual([]);
  });
});

describe("commands", () => {
  /** On a machine with no sandbox. */
  async function unconfined(exec: object) {
    const bot = await setUp({ tools: { exec } });
    bot.config.env.NANOBOT_SANDBOXES = "none";
    return { ...bot, run: (origin = owner, command = "echo ran") => bot.use("exec", { command }, origin) };
  }

  test("a guest runs none, and a group none without a sandbox", async () => {
    const bot = await unconfined({ sandbox: "off" });
    expect(await bot.run(guestInGroup)).toContain("tools.exec.guests");
    expect(await bot.run(ownerInGroup)).toContain("only in a sandbox");
  });

  test("without a sandbox each needs approval, and leave for a conversation covers no job's check", async () => {
    const bot = await unconfined({});
    expect(await bot.run()).toContain("did not approve");
    bot.approvals.push("once");
    expect([await bot.run(), await bot.run()]).toEqual(["ran", expect.stringContaining("did not approve")]);
    bot.approvals.push("always");
    expect([await bot.run(), await bot.run()]).toEqual(["ran", "ran"]);
    const job = { action: "add", message: "Look", every_seconds: 3600, check: "echo" };
    expect(await bot.use("cron", job)).toContain("did not approve");
  });

  test("the patterns, a mask and the switches refuse one", async () => {
    const bot = await unconfined({ sandbox: "off", allowPatterns: ["^echo"], denyPatterns: ["forbidden"] });
    expect(await bot.run(owner, "true")).toContain("allowPatterns");
    expect(await bot.run(owner, "echo forbidden")).toContain("denyPatterns");
    const mask = bot.assistant.secrets.mask(bot.config.env.ANTHROPIC_API_KEY!);
    expect(await bot.run(owner, `echo ${mask} ran`)).not.toMatch(/ ran$/);
    bot.config.tools.exec.network = false;
    expect(await bot.run()).toContain("only a sandbox can enforce");
    bot.config.tools.exec.enable = false;
    expect(await bot.run()).toContain("tools.exec.enable");
  });

  test("a guest cannot schedule one as a check", async () => {
    const bot = await setUp();
    const job = { action: "add", message: "Look", every_seconds: 3600, check: "echo" };
    expect(await bot.use("cron", job, guest)).toContain("guests may not run commands");
  });

  test("an approval answers only its own question, and silence means no", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const approvals = createApprovals();
    const asked = approvals.ask(unconfinedCommandQuestion("true"), {
      address: owner.address,
      post() {},
      signal: AbortSignal.any([]),
    });
    expect(approvals.press("another:once")).toContain("no longer open");
    vi.runAllTimers();
    expect(await asked).toBe("no");
  });

  test("a guest's press on an approval button runs nothing", async () => {
    const { model, telegram, home, chat, gateway } = await telegramWorld({
      config: { channels: { telegram: { allowFrom: ["1001", "*"] } }, tools: { exec: { sandbox: "ask" } } },
    });
    await gateway();
    model.reply(call("exec", { command: "touch ran" }), "Done.");
    chat.send("go");
    await chat.sees("May I run");
    chat.as(BOB).press("Run once");
    await telegram.until(() => telegram.callsTo("answerCallbackQuery").length === 1);
    chat.press("Don't run");
    await chat.sees("Done.");
    expect(home.exists(`${home.workspace}/ran`)).toBe(false);
  });
});

describe("jobs", () => {
  test("a guest's task neither follows them into the owner's place nor outlasts their revocation", async () => {
    const { config, db } = await setUp();
    const destination = () => destinationOf(config, db, { kind: "task", origin: guest } as never);
    setRole(db, "telegram", "2", "owner");
    expect(destination()).toEqual({ refusal: expect.stringContaining("has to be added again") });
    setRole(db, "telegram", "2", undefined);
    expect(destination()).toEqual({ refusal: expect.stringContaining("no longer let in") });
  });

  test("none is addressed to a stranger", async () => {
    const { config, db } = await setUp();
    expect(() => namedChat(config, db, "telegram", "3", owner.sender)).toThrow("is not let in");
  });

  test("what a guest asks for is booked to the guests' share", async () => {
    const bot = await setUp();
    bot.model.reply("Hello.");
    await bot.say("hi", guest);
    expect(bot.db.all("SELECT by_guest FROM requests")).toEqual([{ by_guest: 1 }]);
  });
});

describe("skills and secrets", () => {
  test("the model loads no skill that is disabled or only for the user, and a forward calls for none", async () => {
    const bot = await setUp({ agents: { defaults: { disabledSkills: ["off"] } } });
    bot.home.skill("off", SKILL);
    bot.home.skill("manual", "---\ndescription: D.\ndisable-model-invocation: true\n---\ncanary-body");
    expect(await bot.use("skill", { action: "get", name: "off" }, guest)).toContain("is disabled");
    expect(await bot.use("skill", { action: "get", name: "manual" })).toContain("Only the user");
    bot.model.reply("Somebody wrote that.");
    const input = { ...owner, id: "1", text: "use $manual", addressed: true, attachments: [] };
    admit(bot.assistant, bot.queue, "telegram", { ...input, forwardedFrom: "Mallory" }, createApprovals());
    await bot.queue.idle();
    expect(bot.model.requests.at(-1)!.text).not.toContain("canary-body");
  });

  test("a secret is masked in a message, a tool's result and error, a question and a reply", async () => {
    const secret = "tide-canary-1";
    const bot = await setUp({
      tools: { exec: { sandbox: "ask" } },
      skills: { entries: { tides: { env: { TIDE_KEY: secret } } } },
    });
    bot.home.write(`${bot.home.workspace}/key`, secret);
    bot.approvals.push("always");
    for (const command of [`cat key # ${secret}`, "cat key; false"]) {
      expect(await bot.use("exec", { command })).toContain("[secret:TIDE_KEY]");
    }
    bot.model.reply(`It is ${secret}.`);
    await bot.say(`my key: ${secret}`);
    expect(bot.model.requests.at(-1)!.text).toContain("my key: [secret:TIDE_KEY]");
    expect([...bot.asked, ...bot.texts()].join()).not.toContain(secret);
  });
});

test.each(["task", "report"] as const)("a %s cannot start a subagent", async (kind) => {
  const bot = await setUp();
  bot.model.reply(call("spawn", { task: "more" }), "Done.", "Told.");
  bot.queue.submit({ kind, origin: owner, id: "t", label: "t", text: "Go on." });
  await bot.queue.idle();
  expect(bot.model.requests[1].lastToolResults[0].text).toContain("Only a user's message");
});
