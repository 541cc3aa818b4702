import { once } from "node:events";
import { chmodSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createHome } from "../fakes/home.ts";
import { call, say } from "../fakes/script.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

test("in an empty home it says where the key goes, and creates nothing", async () => {
  const home = createHome();
  onTestFinished(() => home.remove());

  const { code, stdout } = await home.run(["status"]);

  expect(code).toBe(1);
  expect(stdout).toMatch(/✗ model.*\n.*no API key.*nanobot onboard/);
  expect(stdout).toContain("✓ skills");
  expect(home.exists(".nanobot")).toBe(false);
});

test("each problem comes with its fix, on one screen and with no request", async () => {
  const { home, model } = await terminalWorld({
    config: {
      agents: { defaults: { model: "claude-mythos-preview", timezon: "UTC" } },
      channels: {
        telegram: { enabled: true, token: "1:abcdefgh" },
        discord: { enabled: true, token: "${BOT}" },
        matrix: { enabled: true },
      },
      tools: { exec: { sandbox: "off" } },
    },
  });
  chmodSync(home.path(".nanobot/config.json"), 0o644);
  home.skill("needy", "---\ndescription: Needs\nrequires:\n  bins: [no-such-program]\n---\nRun it.");
  home.write(`${home.workspace}/SOUL.md`, "Be kind. ".repeat(40_000));
  home.write(`${home.workspace}/sessions/cli_direct.jsonl`, "{}\n");

  const { code, stdout } = await home.run(["status"]);

  expect(code).toBe(1);
  for (const words of [
    "Did you mean timezone?",
    "channels.matrix is not supported, so the bot will not answer there",
    "off: slack, feishu, email",
    "chmod 600",
    "nanobot import",
    "claude-mythos-preview is retired",
    "cautious estimate",
    "commands run unconfined",
    "Nobody owns the bot",
    "${BOT}, which is not set",
    "no-such-program",
    "SOUL.md is too long",
    "Run: nanobot gateway",
  ]) {
    expect(stdout).toContain(words);
  }
  expect(stdout.split("\n").length).toBeLessThanOrEqual(25);
  expect(model.count()).toBe(0);
});

test("it shows jobs and spend, and only --check finds a key or token that no longer works", async () => {
  const { home, model, telegram, ask } = await telegramWorld();
  const usage = { input: 125_000, output: 0, cacheRead: 0, cacheWrite: 0 };
  model.reply(call("cron", { action: "add", message: "Tea", every_seconds: 3600 }, { usage }), say("Set.", { usage }));
  await ask("Remind me");
  const good = await home.run(["status", "--check"]);
  expect(good.code).toBe(0);
  expect(good.stdout).toMatch(/checked[^]*@nano_test_bot, 1 owner[^]*1 scheduled, next at[^]*\$0\.50 of \$20/);

  model.settings.apiKey = telegram.settings.token = "revoked";

  const [unchecked, checked] = await Promise.all([home.run(["status"]), home.run(["status", "--check"])]);
  expect([unchecked.code, checked.code]).toEqual([0, 1]);
  expect(checked.stdout).toMatch(/✗ model[^]*✗ telegram.*\n.*BotFather/);
});

test("the port is asked only while the gateway runs, and tells how each channel is", async () => {
  let visits = 0;
  const stranger = createServer((socket) => (visits++, socket.destroy())).listen(0, "127.0.0.1");
  await once(stranger, "listening");
  const { port } = stranger.address() as AddressInfo;
  const { home, telegram, gateway } = await telegramWorld({ config: { gateway: { port } } });

  expect((await home.run(["status"])).stdout).toContain("not running");
  expect(visits).toBe(0);
  await once(stranger.close(), "close");

  telegram.settings.token = "revoked";
  await (await gateway()).prints("BotFather");
  const { code, stdout } = await home.run(["channels", "status", "--json"]);

  expect(code).toBe(1);
  expect(JSON.parse(stdout).slice(0, 2)).toEqual([
    {
      name: "telegram",
      status: "error",
      summary: "down, 1 owner",
      problems: [{ level: "error", message: expect.stringContaining("BotFather") }],
    },
    { name: "discord", status: "ok", summary: "off", problems: [] },
  ]);
});
