import { readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../fakes/anthropic.ts";
import { startOpenAI } from "../fakes/openai.ts";
import { assistant, calls, job, jobs, jsonl, result, session, user } from "../manage/import/python-home.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const battered = () => [
  result("lost", "a result whose call is gone"),
  assistant("A reply comes first"),
  user([{ type: "text", text: "Half an emoji \ud83d, a NUL \0" }, { type: "image_url" }]),
  calls(["functions.exec:0", "mcp.fs/read", "{broken"], ["same", "exec", { command: "ls" }], ["same", "exec", "[]"]),
  result("same", ""),
  result("functions.exec:0", null),
  assistant("  "),
  user(""),
  assistant("Thought about it", { thinking_blocks: [{ type: "thinking", signature: "stale" }] }),
  user("The kettle is blue"),
  calls(["same", "exec", "{}"]),
];

test("the owner's chat goes on, a missed reminder fires late, and no file of Python's changes", async () => {
  const { model, home, chat, gateway } = await telegramWorld({
    config: { agents: { defaults: { timezone: "UTC" } } },
  });
  const note = { cursor: 1, timestamp: "2026-01-02 12:00", content: "Prefers oolong" };
  const files = [
    session(home, "telegram:1001", battered(), '{"role": "tool", "cont'),
    jobs(home, job("call mum", { kind: "at", atMs: Date.now() - 60_000 }), job("dream", {}, { kind: "system_event" })),
    home.write(".nanobot/workspace/memory/history.jsonl", jsonl([note])),
    home.path(".nanobot/config.json"),
  ];
  const look = () => files.map((file) => [readFileSync(file), statSync(file).mtimeMs]);
  const before = look();

  const rehearsal = await home.run(["import", "--dry-run", "--json"]);
  expect(JSON.parse(rehearsal.stdout)).toMatchObject({ dryRun: true, notes: 1, jobs: [{ late: true }] });
  expect([home.exists(".nanobot/config.db"), home.exists(".nanobot/config.state")]).toEqual([false, false]);

  const { stdout, ...rest } = await home.run(["import"], { env: { TZ: "Asia/Tokyo" } });
  expect(rest).toEqual({ code: 0, stderr: "" });
  expect(stdout).toMatch(/telegram:1001: \d+ messages, private[^]*call mum.*runs late[^]*Left[^]*The job dream/);

  model.reply("Time to call mum");
  await gateway();
  await chat.sees("Time to call mum");
  model.reply(call("recall", { query: "oolong" }), ({ lastToolResults }) => lastToolResults[0].text);
  chat.send("Which tea?");
  // Noon by the machine's clock in Tokyo.
  await chat.sees(/2026-01-02 03:00 .* Prefers oolong/);
  expect(model.requests.at(-1).text).toContain("The kettle is blue");
  expect(model.rejections).toEqual([]);
  expect(look()).toEqual(before);
});

test.each(["openai", "custom"])("battered history is valid for the %s provider too", async (provider) => {
  const model = closing(await startOpenAI());
  const defaults = { provider, model: "gpt-5" };
  const { home, ask } = await terminalWorld({
    config: { providers: { [provider]: model.config }, agents: { defaults } },
  });
  session(home, "cli:direct", battered());
  await home.run(["import"]);
  model.reply("Blue");
  expect(await ask("Which colour?")).toMatchObject({ code: 0, stdout: "Blue\n" });
  expect(model.requests[0].text).toContain("The kettle is blue");
  expect(model.rejections).toEqual([]);
});

test("Discord chats, which Python nanobot does not tell apart, go on with the right audience", async () => {
  const { model, home, discord, chat, gateway } = await discordWorld({
    config: { channels: { discord: { groupPolicy: "open" } } },
  });
  const general = discord.channel();
  session(home, `discord:${chat.id}`, [user("My diary is green"), assistant("Noted")]);
  session(home, `discord:${general.id}`, [user("The club's diary is red"), assistant("Noted")]);
  expect((await home.run(["import"])).stdout).toContain("closed until someone next writes");

  await (await gateway()).prints("connected");
  for (const [where, own, other] of [
    [chat, "green", "red"],
    [general, "red", "green"],
  ] as const) {
    model.reply(call("recall", { query: "diary" }), ({ lastToolResults }) => lastToolResults[0].text);
    where.send("Which colour?");
    expect((await where.sees(/diary is|Nothing/)).text).not.toContain(`is ${other}`);
    expect(model.requests.at(-2).text).toContain(`diary is ${own}`);
  }
});

test("the report says how to open a closed chat, and doing so starts its job", async () => {
  const { home } = await terminalWorld();
  session(home, "telegram:1001", [user("Hello"), assistant("Hi")]);
  jobs(home, job("tea", { kind: "every", everyMs: 3_600_000 }));
  expect((await home.run(["import"])).stdout).toMatch(/channels.telegram.allowFrom and import again.*\n +1001\n/);

  home.write(".nanobot/config.json", JSON.stringify({ channels: { telegram: { allowFrom: ["1001"] } } }));
  expect((await home.run(["import"])).stdout).not.toContain("allowFrom");
  expect(JSON.parse((await home.run(["cron", "--json"])).stdout)).toMatchObject([{ enabled: true }]);
});
