// Edits to the config while the gateway runs.
import { expect, test } from "vitest";
import { startDiscord } from "../fakes/discord.ts";
import { repo } from "../fakes/home.ts";
import { call, echo, hang, held } from "../fakes/script.ts";
import { BOB } from "../fakes/telegram.ts";
import { atTerminal } from "./pty.ts";
import { closing, telegramWorld, terminalWorld } from "./world.ts";

const FILE = ".nanobot/config.json";

test("the next message has the new model, tools and grants, and a running turn keeps its own", async () => {
  const { model, chat, gateway, configure } = await telegramWorld({ env: { COLOUR: "teal" } });
  const step = held();
  const showColour = call("exec", { command: 'echo "[$COLOUR]"' });
  model.reply(step.reply, "First", showColour, "Second");
  await gateway();
  chat.send("One");
  await model.request(0);
  configure({
    agents: { defaults: { model: "anthropic/claude-haiku-4-5" } },
    tools: { web: { enable: false }, exec: { allowedEnvKeys: ["COLOUR"] } },
  });
  step.release(showColour);
  await chat.sees("First");
  chat.send("Two");
  await chat.sees("Second");

  const [began, before, , after] = model.requests;
  expect(before).toMatchObject({ model: began.model, tools: began.tools });
  expect(before.lastToolResults[0].text).toContain("[]");
  expect(after.model).toBe("claude-haiku-4-5");
  expect([before, after].map(({ tools }) => tools.includes("web_fetch"))).toEqual([true, false]);
  expect(after.lastToolResults[0].text).toContain("[teal]");
});

test("a person is let in by an edit, and their running turn ends when they are taken out again", async () => {
  const { model, telegram, gateway, configure } = await telegramWorld();
  const { allowFrom } = telegram.config;
  const bob = telegram.direct(BOB);
  model.reply(hang());
  await gateway();
  configure({ channels: { telegram: { allowFrom: [...allowFrom, String(BOB.id)] } } });
  bob.send("Hello");
  await model.request(0);
  configure({ channels: { telegram: { allowFrom } } });
  await bob.sees("no longer let in");
  expect(model.requests).toHaveLength(1);
});

test("pairing revoke ends a guest's running turn", async () => {
  const { model, home, telegram, gateway } = await telegramWorld();
  const bob = telegram.direct(BOB);
  model.reply(hang());
  const running = await gateway();
  bob.send("Hello");
  await running.prints("pairing approve");
  const [{ code }] = JSON.parse((await home.run(["pairing", "list", "--json"])).stdout);
  await home.run(["pairing", "approve", code]);
  bob.send("A long story");
  await model.request(0);
  await home.run(["pairing", "revoke", String(BOB.id)]);
  await bob.sees("no longer let in");
  expect(model.requests).toHaveLength(1);
});

test.each([
  ["bad JSON", '{\n  "tools": {\n    "exec" {}\n  }\n}', /line 3, column \d+: colon expected/],
  ["a bad value", '{\n  "tools": {\n    "exec": { "Timeout": "soon" }\n  }\n}', /tools\.exec\.timeout.*\(line 3\)/],
  ["an empty file", "", /is empty/],
  [
    "a model with no key",
    '{"agents": {"defaults": {"model": "openai/gpt-5", "timezone": "Asia/Tokyo"}}}',
    /no API key/,
  ],
])("after %s the old config stays, and the owner is told once", async (_, text, cause) => {
  const { model, home, chat, gateway } = await telegramWorld();
  model.respond(echo);
  const running = await gateway();
  const good = home.read(FILE);
  home.write(FILE, text);
  await chat.sees(cause);
  chat.send("Still there?");
  await chat.sees("re: Still there?");
  expect(model.requests[0].lastUserText).toContain("+0000");

  home.write(FILE, `${good}\n`);
  await running.prints("config reloaded");
  expect(chat.texts.filter((each) => each.includes("old settings"))).toHaveLength(1);
});

test("a channel is turned on and off, and the other one stays connected", async () => {
  const { model, chat, gateway, configure, home } = await telegramWorld();
  const discord = closing(await startDiscord());
  model.respond(echo);
  const running = await gateway();
  configure({ channels: { discord: { enabled: true } } });
  await chat.sees("has no token");
  configure({ channels: { discord: discord.config } });
  await running.prints('"channel":"discord","msg":"connected"');
  discord.direct().send("On Discord");
  await discord.direct().sees("re: On Discord");

  await home.run(["config", "set", "channels.discord.enabled", "false"]);
  const health = await fetch(/http:\S+\/health/.exec(running.stderr)![0]).then((response) => response.json());
  expect(Object.keys(health.channels)).toEqual(["telegram"]);
  expect(running.stderr.match(/"channel":"telegram","msg":"connected"/g)).toHaveLength(1);
});

test("an MCP server keeps running through other edits, and ends when it is taken out", async () => {
  const args = [`${repo}/node_modules/@modelcontextprotocol/server-everything/dist/index.js`, "stdio"];
  const { model, chat, gateway, configure, ask } = await telegramWorld();
  const sum = call("mcp", { action: "call", tool: "mcp_demo_get-sum", arguments: { a: 2, b: 40 } });
  model.reply(sum, "One", sum, "Two", sum, "Three", "Four", sum, "Five");
  const running = await gateway();
  const starts = () => running.stderr.match(/MCP server connected/g)?.length;
  const say = (text: string) => (chat.send("Go on"), chat.sees(text));
  const demo = { command: process.execPath, args };

  configure({ tools: { mcpServers: { demo } } });
  await say("One");
  configure({ tools: { exec: { timeout: 5 } } });
  await say("Two");
  await ask("From the terminal");
  expect(model.requests.at(-1).lastToolResults[0].text).toContain("42");
  expect(starts()).toBe(1);

  configure({ tools: { mcpServers: { demo: undefined } } });
  await say("Four");
  expect(model.requests.at(-1).tools).not.toContain("mcp");
  configure({ tools: { mcpServers: { demo } } });
  await say("Five");
  await running.until(() => starts() === 2);
});

test("the terminal chat follows the config too", async () => {
  const { model, home, configure } = await terminalWorld();
  model.reply("First.", "Second.", "Third.");
  const terminal = atTerminal(home, ["agent"]);
  await terminal.answer("/help", "One");
  await terminal.sees("First.");
  configure({ agents: { defaults: { model: "anthropic/claude-haiku-4-5" } } });
  await terminal.answer("First.", "Two");
  await terminal.sees("Second.");
  home.write(FILE, "{ oops");
  await terminal.answer("Second.", "Three");
  await terminal.sees(/I keep the old settings.*line 1.*Third\./s);
  expect(model.requests.slice(1).map((request) => request.model)).toEqual(["claude-haiku-4-5", "claude-haiku-4-5"]);
});
