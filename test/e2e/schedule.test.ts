import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { startDiscord } from "../fakes/discord.ts";
import { call, hang, held } from "../fakes/script.ts";
import { closing, telegramWorld, terminalWorld } from "./world.ts";

const jobs = async (home) => JSON.parse((await home.run(["cron", "list", "--json"])).stdout);

test("a reminder from a one-shot reaches the owner's chat with no model call, and can be asked about", async () => {
  const { model, chat, ask, gateway, home } = await telegramWorld();
  await gateway();
  model.reply(call("cron", { action: "add", kind: "reminder", message: "code PLUM", at: "+1s" }), "Will do");
  await ask("Remind me of the code");
  const { text: confirmation } = model.requests[1].lastToolResults[0];
  expect(confirmation).toMatch(/Next run: .* \(UTC\)\nIt is delivered to the owner's direct chat/);
  expect(confirmation).not.toContain("No gateway");

  await chat.sees("code PLUM");
  model.reply("That one");
  chat.send("which code?");
  await chat.sees("That one");
  expect(model.requests).toHaveLength(3);
  expect(model.requests[2].text).toContain("code PLUM");
  expect(chat.texts).toEqual(["code PLUM", "That one"]);
  expect(await jobs(home)).toEqual([]);
});

test("a result goes to the chat that asked, wherever the owner has gone since", async () => {
  const discord = closing(await startDiscord());
  const { model, telegram, chat, gateway } = await telegramWorld({ config: { channels: { discord: discord.config } } });
  const [room, group, result] = [discord.channel("a"), telegram.group(), held()];
  await gateway();
  await discord.connected();
  model.reply(call("cron", { action: "add", message: "Fetch the scores", at: "+1s" }));
  model.respond(({ lastUserText }) => (lastUserText.includes("scheduled job") ? result.reply : "Sure"));
  room.send(`${discord.mention} scores in a second, please`);
  await model.until(() => model.requests.some(({ lastUserText }) => lastUserText.includes("scheduled job")));
  group.send(`@${telegram.bot.username} hello`);
  await group.sees("Sure");
  result.release("Two nil");
  await room.sees("Two nil");
  expect([group.texts, chat.texts]).toEqual([["Sure"], []]);
});

test("after a kill, the interrupted run goes on without repeating a step, and a missed reminder comes late", async () => {
  const { model, chat, gateway, home } = await telegramWorld();
  await home.run(["cron", "add", "-n", "slow", "-m", "Keep the log", "--every", "1d"]);
  model.reply(call("message", { content: "Step one" }), hang(), "Logged");
  const first = await gateway();
  const waiting = home.run(["cron", "run", "slow"]);
  await Promise.all([model.request(1), chat.sees("Step one")]);
  await first.kill("SIGKILL");
  expect(await waiting).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("finishes the run at its next start"),
  });

  const added = await home.run(["cron", "add", "--kind", "reminder", "-m", "Dentist", "--at", "+1s"]);
  expect(added.stdout).toContain("No gateway is running");
  const due = Date.parse((await jobs(home))[0].nextRun);
  await expect.poll(Date.now, { timeout: 60_000 }).toBeGreaterThan(due);
  await gateway();
  await Promise.all([chat.sees(/^Late: this was due .*\s+Dentist$/), chat.sees("Logged")]);
  expect(model.requests[2].lastToolResults).toMatchObject([{ text: "Sent." }]);
  expect(await jobs(home)).toMatchObject([{ runs: [{ status: "done", interrupted: true }] }]);
});

test("cron run works without a gateway and with one, and --to names a chat", async () => {
  const { model, telegram, gateway, home } = await telegramWorld();
  const group = telegram.group();
  const to = ["--channel", "telegram", "--to", String(group.id)];
  await home.run(["cron", "add", "-n", "bins", "-m", "Which bin?", "--cron", "0 7 29 2 *", ...to]);
  model.reply("The blue one", "The green one");
  expect(await home.run(["cron", "run", "bins"])).toEqual({
    code: 0,
    stdout: "The blue one\n",
    stderr: "No gateway is running. The chat gets this when one starts.\n",
  });
  await gateway();
  expect(await home.run(["cron", "run", "bins"])).toEqual({ code: 0, stdout: "The green one\n", stderr: "" });
  await group.sees("green");
  expect(group.texts).toEqual(["The blue one", "The green one"]);
});

test("the command line confirms, pauses, resumes, removes, and refuses with the cause", async () => {
  const { home } = await terminalWorld({
    config: { agents: { defaults: { timezone: "Europe/Berlin" } }, tools: { exec: { sandbox: "ask" } } },
  });
  const cron = (...args: string[]) => home.run(["cron", ...args]);
  const { stdout } = await cron("add", "-m", "Tea", "--at", "2099-07-01T08:00");
  expect(stdout).toMatch(/Next run: Wed 2099-07-01 08:00 \(Europe\/Berlin\)\nThere is no chat.*\nNo gateway/);
  await cron("disable", "tea");
  expect(await jobs(home)).toMatchObject([{ name: "Tea", enabled: false, nextRun: null }]);
  await cron("enable", "tea");
  expect(await jobs(home)).toMatchObject([{ enabled: true, nextRun: "2099-07-01T06:00:00.000Z" }]);

  const refusals = await Promise.all([
    cron("add", "-m", "Tea", "--at", "2020-01-01T08:00"),
    cron("add", "-m", "Tea", "--every", "1h", "--check", "date"),
    cron("add", "-m", "Tea", "--every", "1h", "--channel", "telegram", "--to", "5"),
    cron("remove", "coffee"),
  ]);
  expect(refusals).toMatchObject([
    { code: 2, stderr: expect.stringContaining("is in the past") },
    { code: 2, stderr: expect.stringContaining("--yes") },
    { code: 2, stderr: expect.stringContaining("not let in") },
    { code: 1, stderr: expect.stringContaining('There is no job "coffee"') },
  ]);
  await cron("remove", "tea");
  expect(await jobs(home)).toEqual([]);
});

test("cron run works in the workspace, as the gateway would, and runs a check", async () => {
  const { home } = await terminalWorld();
  const cwd = dirname(home.write("project/README.md", ""));
  await home.run(["cron", "add", "--kind", "reminder", "-m", "Here", "--every", "1h", "--check", "pwd", "--yes"]);
  expect((await home.run(["cron", "run", "here"], { cwd })).stdout).toContain(home.workspace);
  expect(await home.run(["cron", "run", "here"])).toMatchObject({
    code: 0,
    stdout: "",
    stderr: expect.stringContaining("not changed"),
  });
});

test("the calendar library loads only for a cron expression", async () => {
  const { model, home, ask, gateway } = await terminalWorld();
  // V8 lists every script that a process has run in its coverage report.
  home.env.NODE_V8_COVERAGE = home.path("coverage");
  const loaded = () =>
    readdirSync(home.path("coverage")).some((file) => home.read(`coverage/${file}`).includes("lib/cron.js"));

  model.reply(call("cron", { action: "add", kind: "reminder", message: "Tea", every_seconds: 600 }), "Done");
  await ask("Remind me");
  await (await gateway()).kill();
  expect(loaded()).toBe(false);
  await home.run(["cron", "add", "-m", "Tea", "--cron", "0 8 * * *"]);
  expect(loaded()).toBe(true);
});

test("the owner moves, and a reminder from the chat or the terminal is then set by their new clock", async () => {
  const { model, chat, gateway, home } = await telegramWorld();
  await gateway();
  model.reply(call("cron", { action: "timezone", tz: "America/New_York" }), "Welcome");
  chat.send("I moved to New York");
  await chat.sees("Welcome");
  model.reply(call("cron", { action: "add", kind: "reminder", message: "Tea", at: "8am" }), "Set");
  chat.send("Remind me at 8");
  await chat.sees("Set");
  expect(chat.texts[0]).toContain("Your time zone is now America/New_York");
  expect(model.requests[2].lastUserText).toMatch(/UTC-0[45]00 \(America\/New_York\)/);
  expect(model.requests[3].lastToolResults[0].text).toContain("08:00 (America/New_York)");

  const add = (...args: string[]) => home.run(["cron", "add", "-m", "Rain?", ...args]);
  expect((await add("--at", "6pm", "-n", "rain")).stdout).toContain("18:00 (America/New_York)");
  model.reply("NO_REPLY");
  expect(await home.run(["cron", "run", "rain"])).toEqual({
    code: 0,
    stdout: "",
    stderr: "The job ran, and had nothing to say.\n",
  });
  const refusals = await Promise.all([
    add("--at", "9:00", "--tz", "CST"),
    add("--at", "09:00-10:00"),
    add("--at", "8:00", "--at", "18:00"),
    add("--every", "1M"),
  ]);
  expect(refusals).toMatchObject(
    ["ambiguous", "range", "twice", "months"].map((cause) => ({ code: 2, stderr: expect.stringContaining(cause) })),
  );
});
