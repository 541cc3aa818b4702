import { statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startAnthropic } from "../fakes/anthropic.ts";
import { startDiscord } from "../fakes/discord.ts";
import { createHome } from "../fakes/home.ts";
import { startOpenAI } from "../fakes/openai.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { atTerminal, KEYS } from "./pty.ts";
import { terminalWorld, closing } from "./world.ts";

const CONFIG = ".nanobot/config.json";

/** Nothing is set up, but Anthropic's address leads to the fake. */
async function newcomer() {
  const model = closing(await startAnthropic());
  const home = createHome({ env: { ANTHROPIC_BASE_URL: model.url } });
  onTestFinished(() => home.remove());
  return { model, home, key: model.env.ANTHROPIC_API_KEY };
}

test("prompts take a newcomer past three slips to a reply on Telegram", async () => {
  const { model, home, key } = await newcomer();
  const telegram = closing(await startTelegram());
  home.configure({ channels: { telegram: { apiRoot: telegram.config.apiRoot } }, gateway: { port: 0 } });
  const terminal = atTerminal(home, ["onboard"]);

  await terminal.answer("Which provider?");
  await terminal.answer("Paste the API key", "sk-mistyped");
  await terminal.answer(/did not accept[^]*empty goes back/);
  expect(home.read(CONFIG)).not.toContain("sk-mistyped");
  await terminal.answer(/goes back[^]*Which provider/);
  await terminal.answer("Enter keeps");
  await terminal.answer(/Enter keeps[^]*did not accept[^]*empty goes back/, ` ${key} `);
  await terminal.answer("Your time zone", "CST");
  await terminal.answer(/ambiguous[^]*Your time zone/, "asia/shanghai");
  await terminal.answer("chat app?");
  expect(JSON.parse(home.read(CONFIG)).agents.defaults.timezone).toBe("Asia/Shanghai");
  await terminal.answer("Telegram token", "1:mistyped");
  await terminal.answer(/does not accept[^]*Telegram token/, telegram.config.token);
  await terminal.answer("Start the gateway now?");

  const [, code] = /https:\/\/t\.me\/nano_test_bot\?start=(\S+)/.exec(terminal.screen())!;
  const chat = telegram.direct();
  chat.send(`/start ${code}`);
  await chat.sees("paired as my owner");
  model.reply("Hello, Alice.");
  chat.send("Hello");
  await chat.sees("Hello, Alice.");
  expect(terminal.raw()).not.toMatch(/providers\.|channels\./);
  for (const secret of [key, telegram.config.token]) expect(terminal.raw()).not.toContain(secret);
});

test("a first chat offers to set up a model", async () => {
  const { model, home, key } = await newcomer();
  model.reply("Welcome.");
  const terminal = atTerminal(home, ["agent"]);

  await terminal.answer("Set one up now?");
  await terminal.answer("Which provider?");
  await terminal.answer("Paste the API key", key);
  await terminal.answer("/help", "Hi");

  await terminal.sees("Welcome.");
  expect(statSync(home.path(CONFIG)).mode & 0o777).toBe(0o600);
});

test("a key that needs a workspace id is asked for it", async () => {
  const { home, model } = await terminalWorld({
    model: { workspaceId: "wrkspc_1" },
    env: { ANTHROPIC_API_KEY: undefined },
  });
  const terminal = atTerminal(home, ["onboard"]);

  await terminal.answer("Which provider?");
  await terminal.answer("Paste the API key", model.env.ANTHROPIC_API_KEY);
  await terminal.answer("The workspace id (empty", "wrkspc_1");
  await terminal.sees("Your time zone");

  expect(JSON.parse(home.read(CONFIG)).providers.anthropic.workspaceId).toBe("wrkspc_1");
});

test("a local server needs no key, and Ctrl-C keeps the step that was finished", async () => {
  const { home } = await newcomer();
  const server = closing(await startOpenAI({ keyless: true, models: ["llama4", "qwen3:8b"] }));
  const terminal = atTerminal(home, ["onboard"]);

  await terminal.answer("Which provider?", KEYS.up.repeat(2));
  await terminal.answer("Its address", KEYS.ctrlU + server.config.apiBase);
  await terminal.answer("Which model?", "qwen");
  await terminal.answer("Your time zone");
  await terminal.sees("chat app?");
  terminal.type(KEYS.ctrlC);

  expect(await terminal.exited).toBe(130);
  expect(JSON.parse(home.read(CONFIG))).toEqual({
    providers: { llamaCpp: { apiBase: server.config.apiBase } },
    agents: { defaults: { model: "llamaCpp/qwen3:8b" } },
  });
});

test("flags save what passes its check, keep what is there, and pair an owner on Discord", async () => {
  const { home, key } = await newcomer();
  const discord = closing(await startDiscord({ messageContent: false }));
  const telegram = closing(await startTelegram());
  home.write(CONFIG, '{\n  // mine\n  "gateway": { "port": 0 },\n}\n');
  const env = { MY_KEY: key };
  const flags = [
    "--api-key",
    "${MY_KEY}",
    "--discord-token",
    discord.config.token,
    "--discord-api-root",
    discord.config.apiRoot,
  ];

  const result = await home.run(
    ["onboard", ...flags, "--telegram-token", "1:wrong", "--telegram-api-root", telegram.config.apiRoot],
    { env },
  );

  expect(result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Not saved: Telegram does not accept.*--telegram-token/),
  });
  expect(result.stdout).toMatch(/turn on Message Content Intent[^]*discord\.com\/oauth2\/authorize/);
  expect(home.read(CONFIG)).toMatch(/\/\/ mine[^]*"\$\{MY_KEY\}"/);
  expect(home.read(CONFIG)).not.toContain("telegram");

  discord.settings.messageContent = true;
  home.start(["gateway"], { env });
  await discord.connected();
  discord.direct().send(/^\w{4}(-\w{4}){3}$/m.exec(result.stdout)![0]);
  await discord.direct().sees("paired as my owner");

  const saved = home.read(CONFIG);
  const again = await home.run(["onboard"], { env });
  expect(again).toMatchObject({ code: 0, stdout: expect.not.stringContaining("this code") });
  expect(home.read(CONFIG)).toBe(saved);
});

test("flags name what is missing, and switch a second bot's provider whatever chose the old one", async () => {
  const { home } = await newcomer();
  const server = closing(await startOpenAI({ models: ["small", "large"] }));
  const old = {
    agents: { defaults: { provider: "anthropic", modelPreset: "deep" } },
    modelPresets: { deep: { model: "claude-opus-5-6" } },
  };
  const file = home.write("second/bot.json", JSON.stringify(old));
  const onboard = (...more: string[]) =>
    home.run(["onboard", "-c", file, "--provider", "custom", "--api-base", server.config.apiBase, ...more]);

  const refusals = await Promise.all([
    home.run(["onboard", "-c", file, "--provider", "custom"]),
    home.run(["onboard", "-c", file, "--provider", "custom", "--api-base", "nowhere"]),
    home.run(["onboard", "-c", file, "--provider", "openai", "--model", "small"]),
    onboard("--api-key", "wrong-key"),
    onboard("--api-key", "${UNSET}"),
    onboard("--api-key", server.config.apiKey),
  ]);
  expect(refusals).toMatchObject([
    { code: 2, stderr: expect.stringMatching(/no address. Give it with --api-base.\n$/) },
    { code: 2, stderr: expect.stringMatching(/^Not saved: --api-base: /) },
    { code: 2, stderr: expect.stringMatching(/Give it with --api-key, or export OPENAI_API_KEY.\n$/) },
    { code: 1, stderr: expect.stringContaining("Check --api-key.") },
    { code: 2, stderr: expect.stringContaining("Export UNSET") },
    { code: 2, stderr: expect.stringMatching(/--model.*small, large/) },
  ]);
  expect((await onboard("--api-key", server.config.apiKey, "--model", "large")).stdout).toContain(
    `nanobot agent --config ${file}`,
  );

  server.reply("Large here.");
  expect((await home.run(["agent", "-c", file, "-m", "Hi"])).stdout).toBe("Large here.\n");
  expect(home.exists(".nanobot")).toBe(false);
});

test("a flag sets the time zone, and an ambiguous one is refused there and in the config", async () => {
  const { home } = await newcomer();
  expect((await home.run(["onboard", "--timezone", "america/new_york"])).stdout).toContain("is America/New_York");
  const ambiguous = { code: 2, stderr: expect.stringContaining("ambiguous") };
  expect(await home.run(["onboard", "--timezone", "IST"])).toMatchObject(ambiguous);
  const add = () => home.run(["cron", "add", "-m", "Tea", "--at", "8:00"]);
  expect((await add()).stdout).toContain("08:00 (America/New_York)");
  home.configure({ agents: { defaults: { timezone: "asia/tokyo" } } });
  expect((await add()).stdout).toContain("08:00 (Asia/Tokyo)");
  home.configure({ agents: { defaults: { timezone: "CST" } } });
  expect(await add()).toMatchObject(ambiguous);
});
