import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { call, held, prefixBreak, say, together } from "../fakes/anthropic.ts";
import type { ModelRequest } from "../fakes/script.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const QUESTION = "1000 美元等于多少人民币？";

const LOCAL_SERVERS = { tools: { ssrfWhitelist: ["127.0.0.1"] } };

async function exchangeRateSkill() {
  const server = closing(createServer((_, response) => response.end('{"rates":{"CNY":7.125}}')).listen(0, "127.0.0.1"));
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  return `---
name: exchange-rate
description: Convert between currencies. 汇率换算。
metadata: {"nanobot":{"requires":{"bins":["curl","python3"]}}}
---

\`\`\`bash
curl -s http://127.0.0.1:${port}/USD | python3 -c "import json,sys; print(1000 * json.load(sys.stdin)['rates']['CNY'])"
\`\`\`
`;
}

/** A model that knows nothing but what it is sent. */
const followsTheSkill = [
  ({ system }: ModelRequest) => {
    const pattern = /^In (.*):\n(?:- .*\n)*?- exchange-rate:/m.exec(system)![1];
    return call("read_file", { path: pattern.replace("<name>", "exchange-rate") });
  },
  ({ lastToolResults }: ModelRequest) => call("exec", { command: /```bash\n(.*)\n/.exec(lastToolResults[0].text)![1] }),
  ({ lastToolResults }: ModelRequest) => `等于 ${lastToolResults[0].text} 元`,
];

test("a skill is followed from agent -m, with nothing but a key and the address of its server", async () => {
  const { model, home, ask } = await terminalWorld();
  home.write(".nanobot/config.json", JSON.stringify(LOCAL_SERVERS));
  home.skill("exchange-rate", await exchangeRateSkill());
  home.skill("manners", "---\ndescription: Manners.\nalways: true\n---\nSay please.");
  home.write(".nanobot/workspace/SOUL.md", "I am Marvin.");
  model.reply(...followsTheSkill);

  expect(await ask(QUESTION)).toEqual({ code: 0, stdout: "等于 7125.0 元\n", stderr: "" });

  const [first, second, third] = model.requests;
  for (const part of ["I am Marvin.", "# How I work", "Say please.", "汇率换算"]) expect(first.system).toContain(part);
  expect(first.text).not.toContain("python3 -c");
  expect(first.lastUserText).toContain(QUESTION);
  expect(first.body).not.toHaveProperty("temperature");
  expect([prefixBreak(first, second), prefixBreak(second, third)]).toEqual([undefined, undefined]);
  expect(third.usage!.cacheRead).toBeGreaterThan(0);
  expect(model.rejections).toEqual([]);
  expect(home.read(".nanobot/workspace/SOUL.md")).toBe("I am Marvin.");
  expect(statSync(home.path(".nanobot/config.db")).mode & 0o777).toBe(0o600);
});

test.each([
  ["Telegram", telegramWorld],
  ["Discord", discordWorld],
])("a skill dropped in while the gateway runs is followed from %s, and is gone once deleted", async (_, open) => {
  const { model, home, chat, gateway } = await open({ config: LOCAL_SERVERS });
  await (await gateway()).prints("connected");
  model.reply("Hello.", ...followsTheSkill, "Bye.");

  chat.send("hi");
  await chat.sees("Hello.");
  home.skill("exchange-rate", (await exchangeRateSkill()).replace("汇率换算", "My own"));
  chat.send(QUESTION);
  await chat.sees("等于 7125.0 元");
  home.skill("exchange-rate", "---\ndescription: Retired.\n---");
  chat.send("bye");
  await chat.sees("Bye.");

  expect(model.requests.map(({ system }) => system.includes("My own"))).toEqual([false, true, true, true, false]);
  expect(chat.texts).toEqual(["Hello.", "等于 7125.0 元", "Bye."]);
  expect(model.rejections).toEqual([]);
});

test("a one-shot and the gateway take turns in one conversation", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  await gateway();
  const slow = held();
  model.reply(together(call("exec", { command: "echo one" })), slow.reply, say("From the terminal."));
  chat.send("first");
  await model.request(1);

  const oneShot = home.start(["agent", "-m", "second", "-s", `telegram:${chat.id}`, "--logs"]);
  await oneShot.prints("Waiting for");
  slow.release("From the gateway.");

  expect((await oneShot.exited).stdout).toBe("From the terminal.\n");
  await chat.sees("From the gateway.");
  expect(prefixBreak(model.requests[1], model.requests[2])).toBeUndefined();
  expect(model.requests[2].text).toContain("From the gateway.");
  expect(model.rejections).toEqual([]);
});

test("several first starts at once all work", async () => {
  const { model, ask } = await terminalWorld();
  model.respond(() => "ok");
  const results = await Promise.all([1, 2, 3, 4].map((n) => ask(`message ${n}`)));
  expect(results).toEqual(Array.from({ length: 4 }, () => ({ code: 0, stdout: "ok\n", stderr: "" })));
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 7]);
});

test("context needs no key, and prints exactly what is then sent", async () => {
  const { model, home, ask } = await terminalWorld();
  const shown = await home.run(["context", "-m", "hi", "--json"], { env: { ANTHROPIC_API_KEY: undefined } });
  model.reply("Hello.");
  await ask("hi");

  const { system, tools, sizes } = JSON.parse(shown.stdout);
  expect(system).toBe(model.requests[0].system);
  expect(tools.map(({ name }: { name: string }) => name)).toEqual(model.requests[0].tools);
  expect(sizes.map(({ name }: { name: string }) => name)).toEqual(
    expect.arrayContaining(["SOUL.md", "tools", "total"]),
  );
  expect((await home.run(["context"])).stdout).toMatch(/\[assistant\]\n\[thinking\]\nHello\.[^]*total +\d+ bytes/);
});

test("a mistyped command exits 2 with a suggestion", async () => {
  const { home } = await terminalWorld();
  expect(await home.run(["agnet"])).toMatchObject({ code: 2, stderr: expect.stringContaining("Did you mean agent?") });
});
