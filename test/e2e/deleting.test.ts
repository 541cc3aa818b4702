import { chmodSync, mkdirSync, readdirSync, statSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { addToHistory, loadHistory } from "../../src/manage/terminal/history.ts";
import { call } from "../fakes/anthropic.ts";
import { BOB } from "../fakes/telegram.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const STATE = ".nanobot/config.state";
const TIDES = ".nanobot/workspace/skills/tides";
const markdown = (body: string) => `---\ndescription: Tide times. Use when asked about high water.\n---\n${body}\n`;

test("a full downloads folder refuses new files, keeps the old ones, and the owner is told once", async () => {
  const { home, telegram, chat, gateway } = await telegramWorld({
    config: { channels: { telegram: { allowFrom: ["1001", "*"] } } },
  });
  const folders = [`${home.workspace}/downloads`, home.path(STATE, "audiences/guest_telegram_1002/files/downloads")];
  for (const folder of folders) truncateSync(home.write(`${folder}/chat-abc123-film.mp4`, ""), 2 ** 30);
  await gateway();
  const bob = telegram.direct(BOB);
  for (const count of [1, 2]) {
    bob.photo();
    await telegram.until(() => bob.texts.filter((text) => text.includes("Ask my owner")).length === count);
  }
  await chat.sees(/refusing new files from guest:telegram:1002/);
  chat.photo();
  await chat.sees("has reached its limit");
  expect(chat.texts).toHaveLength(2);
  for (const folder of folders) expect(readdirSync(folder)).toEqual(["chat-abc123-film.mp4"]);
});

test("sessions delete needs --yes, and takes the conversation's saved output and terminal history", async () => {
  const { home, model, ask } = await terminalWorld({ config: { tools: { exec: { sandbox: "off" } } } });
  const foreign = home.write("elsewhere/tmp/output/0123abcd.txt", "not ours");
  for (const session of ["gone", "kept"]) {
    const command = `yes ${session} | head -20000; echo read_file pages through all of it in ${foreign}`;
    model.reply(call("exec", { command }), "Done.");
    await ask(`the ${session} words`, "-s", session);
  }
  home.write(`${STATE}/terminal-history`, "the gone words\nthe kept words\n");
  addToHistory(home.path(STATE), "gone", "/model secret\nplan");
  addToHistory(home.path(STATE), "kept", "two\nlines");
  const output = home.path(STATE, "audiences/private/tmp/output");
  const saved = () => readdirSync(output).map((name) => home.read(`${output}/${name}`).slice(0, 4));

  const refused = await home.run(["sessions", "delete", "gone"]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("--yes") });
  expect(saved()).toHaveLength(2);
  expect(await home.run(["sessions", "delete", "gone", "--yes"])).toMatchObject({ code: 0 });
  expect(saved()).toEqual(["kept"]);
  expect(loadHistory(home.path(STATE))).toEqual(["two\nlines", "the kept words"]);
  expect(home.exists(foreign)).toBe(true);
});

test.each(["venv/notes.txt", "lib/node_modules/patched.js", ".git/HEAD"])(
  "a skill that holds %s is removed or replaced only after asking",
  async (file) => {
    const { home } = await terminalWorld();
    home.skill("tides", markdown("Old."));
    home.write(`${TIDES}/${file}`, "mine");
    home.write("source/tides/SKILL.md", markdown("New."));
    for (const args of [
      ["remove", "tides"],
      ["install", "./source/tides", "--force"],
    ]) {
      const { code, stdout } = await home.run(["skills", ...args]);
      expect([code, home.exists(`${TIDES}/${file}`)]).toEqual([2, true]);
      expect(stdout).toContain(`${file.replace(/[^/]+$/, "")} is not kept`);
    }
  },
);

test("an update keeps modes, empty folders and what tools made, and a cache is removed without asking", async () => {
  const { home } = await terminalWorld();
  const publish = (body: string) => {
    for (const file of ["SKILL.md", "config.json"]) home.write(`source/tides/${file}`, markdown(body));
    home.write("source/tides/scripts/go.sh", body, 0o755);
  };
  publish("Old.");
  await home.run(["skills", "install", "./source/tides", "--yes"]);
  mkdirSync(home.path(TIDES, "inbox"));
  home.write(`${TIDES}/__pycache__/go.pyc`, "");
  const modes = { ".": 0o700, scripts: 0o750, "scripts/go.sh": 0o700, "config.json": 0o600, inbox: 0o700 };
  for (const [path, mode] of Object.entries(modes)) chmodSync(home.path(TIDES, path), mode);
  publish("New.");

  const { stdout } = await home.run(["skills", "update", "--yes"]);
  expect(stdout).not.toContain("not kept");
  expect(home.read(`${TIDES}/scripts/go.sh`)).toBe("New.");
  const now = Object.keys(modes).map((path) => statSync(home.path(TIDES, path)).mode & 0o777);
  expect(now).toEqual(Object.values(modes));
  expect(await home.run(["skills", "remove", "tides"])).toMatchObject({ code: 0 });
});
