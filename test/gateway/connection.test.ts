// The real gateway in this process, where a test can see a pause before reconnecting, and end it.
import { expect, onTestFinished, test, vi } from "vitest";
import { originOf } from "../../src/assistant/access/roles.ts";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import { openDiscord } from "../../src/channels/discord/discord.ts";
import { openTelegram } from "../../src/channels/telegram/telegram.ts";
import { loadConfig } from "../../src/config/config.ts";
import { startGateway } from "../../src/gateway/gateway.ts";
import { silentLogger } from "../../src/lib/log.ts";
import { closing, telegramWorld } from "../e2e/world.ts";
import { startDiscord, type FakeDiscord } from "../fakes/discord.ts";
import { echo } from "../fakes/script.ts";
import { changed, until } from "../fakes/until.ts";

const pauses = vi.hoisted(() => [] as { ms: number; end(): void }[]);

vi.mock("node:timers/promises", async (original) => {
  const timers = await original<typeof import("node:timers/promises")>();
  const { changed: tell } = await import("../fakes/until.ts");
  function setTimeout(ms: number, value: unknown, options?: { signal?: AbortSignal }) {
    if (!new Error().stack!.includes("gateway/connection.ts")) return timers.setTimeout(ms, value, options);
    return new Promise<void>((end) => {
      options?.signal?.addEventListener("abort", () => end());
      pauses.push({ ms, end });
      tell();
    });
  }
  return { ...timers, setTimeout };
});

const nextPause = () => until(() => pauses.shift());

async function gatewayWorld(discord?: FakeDiscord) {
  const world = await telegramWorld({ config: { channels: { discord: discord?.config } } });
  const { model, home, telegram } = world;
  model.respond(echo);
  const config = loadConfig({ config: home.path(".nanobot/config.json"), workspace: home.workspace }, home.env);
  const errors: string[] = [];
  const log = { ...silentLogger, info: changed, error: (_: object, message: string) => void errors.push(message) };
  const assistant = { ...(await openAssistant(config)), log };
  const channels = [openTelegram({ ...config.channels.telegram, token: telegram.token }, log)];
  if (discord) channels.push(openDiscord({ ...config.channels.discord, token: discord.token }, log));

  function start() {
    const gateway = startGateway(assistant, channels);
    onTestFinished(async () => {
      await gateway.stop();
      await closeAssistant(assistant);
      pauses.length = 0;
    });
    return gateway;
  }
  return { ...world, errors, start };
}

test("a poll that hangs is given up at its deadline and its update answered once; sends go on, and are no sign of health", async () => {
  const { model, telegram, chat, start } = await gatewayWorld();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  telegram.inject("getUpdates", { hang: true, when: ({ timeout }) => Boolean(timeout) });
  const gateway = start();
  const health = () => gateway.health().channels.telegram;
  const id = String(chat.id);
  const owner = originOf({ channel: "telegram", chat: id, group: false }, { id, name: "Alice" }, "owner");
  const jobSends = (text: string) => (gateway.queue.frontend.post(owner, { text }), chat.sees(text));
  await until(() => telegram.callsTo("getUpdates").length === 2);
  const { lastAliveAt } = health();
  chat.send("anyone?");

  vi.advanceTimersByTime(24_000);
  await jobSends("Tea");
  expect(health()).toEqual({ status: "ok", lastAliveAt });
  vi.advanceTimersByTime(11_000);
  const pause = await nextPause();
  await jobSends("More tea");
  expect(health()).toEqual({ status: "down", lastAliveAt, problem: expect.stringContaining("timed out") });

  pause.end();
  await chat.sees("re: anyone?");
  await until(() => telegram.polling && telegram.pending.length === 0);
  await gateway.queue.idle();
  expect([chat.texts, model.count()]).toEqual([["Tea", "More tea", "re: anyone?"], 1]);
  expect(gateway.health().status).toBe("ok");
});

test("a 409 is told once and asked about rarely, and the bot is back when the other program has gone", async () => {
  const { telegram, chat, errors, start } = await gatewayWorld();
  const conflict = { status: 409, message: "Conflict: terminated by other getUpdates request", times: 4 };
  telegram.inject("getUpdates", conflict);
  const gateway = start();
  chat.send("anyone?");

  for (const [before, seconds] of [15, 30, 60, 60].entries()) {
    const { ms, end } = await nextPause();
    expect([ms / 1000, telegram.callsTo("getUpdates").length]).toEqual([seconds, before + 1]);
    expect(gateway.health().status).toBe("degraded");
    end();
  }
  await chat.sees("re: anyone?");
  expect(errors).toEqual([expect.stringMatching(/Another program .* stop it/)]);
  expect(gateway.health().status).toBe("ok");
});

test("when Discord rejects every resume, the bot waits longer each time and logs in afresh, while Telegram goes on", async () => {
  const discord = closing(await startDiscord({ resumes: false }));
  const { chat, errors, start } = await gatewayWorld(discord);
  const direct = discord.direct();
  const gateway = start();
  await discord.connected();
  direct.send("hello");
  await direct.sees("re: hello");

  for (const round of [1, 2, 3]) {
    discord.disconnect();
    const { ms, end } = await nextPause();
    direct.send(`missed ${round}`);
    chat.send(`meanwhile ${round}`);
    await chat.sees(`re: meanwhile ${round}`);
    expect(ms).toBe(250 * 2 ** round);
    expect(discord.counts).toMatchObject({ identifies: round, rejectedResumes: round });
    expect(gateway.health().channels).toMatchObject({ telegram: { status: "ok" }, discord: { status: "down" } });
    end();
    await direct.sees(`re: missed ${round}`);
    await gateway.queue.idle();
  }
  expect(direct.texts).toEqual(["re: hello", "re: missed 1", "re: missed 2", "re: missed 3"]);
  expect(errors).toEqual([expect.stringContaining("connection to Discord was lost")]);
  expect(gateway.health().status).toBe("ok");
});
