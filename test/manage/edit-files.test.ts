import { readFileSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import { loadConfig } from "../../src/config/config.ts";
import { readForEditing, saveEdit, type EditTarget } from "../../src/manage/edit-files.ts";
import { listVersions } from "../../src/manage/versions.ts";
import { createHome } from "../fakes/home.ts";

const KEY = "k3y-of-the-tides-0192837465";
const USER = { kind: "file", name: "USER.md" } as const;

async function editor() {
  const home = createHome({ config: { skills: { entries: { tides: { env: { TIDES_KEY: KEY } } } } } });
  vi.stubEnv("HOME", home.dir);
  const assistant = await openAssistant(loadConfig({}, home.env));
  onTestFinished(async () => {
    await closeAssistant(assistant);
    vi.unstubAllEnvs();
    await home.remove();
  });
  async function change(target: EditTarget, from: string, to: string) {
    const { text: base } = await readForEditing(assistant, target);
    return saveEdit(assistant, target, { base, text: base.replace(from, to) });
  }
  return { home, assistant, change };
}

test("a save keeps the file's encoding, line ends and secrets, and both versions", async () => {
  const { home, assistant, change } = await editor();
  const saved = (drink: string) => Buffer.from(`\ufeffkey ${KEY}\r\n${drink}\r\n`, "utf16le");
  const path = home.write(`${home.workspace}/USER.md`, saved("tea"));
  expect(await change(USER, "tea", "绿茶")).toEqual({ outcome: "saved", text: "key [secret:TIDES_KEY]\n绿茶\n" });
  expect(readFileSync(path)).toEqual(saved("绿茶"));
  const { versions } = await listVersions(assistant, USER);
  expect(versions.map(({ origin }) => origin).slice(0, 2)).toEqual([
    "console",
    expect.stringMatching(/edited|first seen/),
  ]);
});

test("only the bot's own files, and those within a skill, can be opened", async () => {
  const { home, assistant, change } = await editor();
  home.skill("tides", "---\ndescription: Tides\n---\nHi\n");
  symlinkSync(home.path(".nanobot/config.json"), `${home.workspace}/skills/tides/link`);
  const read = (target: EditTarget) => readForEditing(assistant, target);
  await expect(read({ kind: "file", name: "../config.json" })).rejects.toThrow("not one of the bot's own files");
  for (const path of ["../../../config.json", "link"]) {
    await expect(read({ kind: "skill", name: "tides", path })).rejects.toThrow("not in the skill's folder");
  }
  await expect(change({ kind: "skill", name: "weather" }, "weather", "rain")).rejects.toThrow("built in");
});
