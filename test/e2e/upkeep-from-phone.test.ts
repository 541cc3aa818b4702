import { expect, test } from "vitest";
import { redirectGitHub, repository } from "../fakes/github.ts";
import { startRegistries } from "../fakes/registries.ts";
import { call, hang } from "../fakes/script.ts";
import { until } from "../fakes/until.ts";
import { isTriage } from "../manage/skills/proposal-story.ts";
import { closing, telegramWorld } from "./world.ts";

const LONG_TASK = `Tell the news.\n${"Leave out sport. ".repeat(20)}\nEnd with a poem.`;
const CELLAR = Array.from({ length: 200 }, (_, index) => `- Bottle ${index} of the cellar is a red wine\n`).join("");
const tides = (body: string) =>
  `---\nname: tides\ndescription: Tide times. Use when asked about high water.\nrequires:\n  env: [TIDE_KEY]\n---\n${body}\n`;

test("on a phone, the owner changes a job, has memory corrected and tidied, and keeps a skill up to date", async () => {
  const registries = closing(await startRegistries());
  const { model, chat, home, gateway } = await telegramWorld({
    config: { skills: { registries: registries.config, proposals: { quietS: 0.2 } } },
  });
  redirectGitHub(home);
  await (await gateway()).prints("connected");
  /** Sends a message, and returns the first later one that matches. */
  function send(text: string, expected: RegExp) {
    const seen = chat.texts.length;
    chat.send(text);
    return until(() => chat.texts.slice(seen).find((each) => expected.test(each)));
  }
  async function cron(input: object) {
    model.reply(call("cron", { name: "News", ...input }), "Done.");
    await send("About the news", /Done/);
    return model.requests.at(-1)!.lastToolResults[0].text;
  }

  await cron({ action: "add", message: LONG_TASK, cron_expr: "0 7 * * *" });
  expect(await cron({ action: "list" })).toContain("End with a poem.");
  expect(await cron({ action: "pause" })).not.toContain("Next run");
  expect(await cron({ action: "update", cron_expr: "30 6 * * *" })).toContain("Paused");
  expect(await cron({ action: "resume" })).toMatch(/Next run: .*06:30/);
  expect(await send("/cron remove news", /Removed/)).toContain("End with a poem.");

  const memory = `${home.workspace}/memory/MEMORY.md`;
  home.write(memory, `- Lives in Berlin\n${CELLAR}`);
  model.reply("Nice.");
  await send("I have moved to Paris", /Nice/);
  const correction = call("edit_file", { path: "@bot/MEMORY.md", old_text: "Berlin", new_text: "Paris" });
  model.reply(correction, "Corrected.", "DROP 2");
  const [undo] = /\/undo .*/.exec(await send("/new", /I tidied/))!;
  expect(home.read(memory)).not.toContain("Bottle 0 ");
  home.write(memory, `${home.read(memory)}- Has a cat\n`);
  await send(undo, /Restored/);
  expect(home.read(memory)).toBe(`- Lives in Paris\n${CELLAR}- Has a cat\n`);

  const { commit } = repository(home, "o/r");
  commit({ "skills/tides/SKILL.md": tides("One") });
  registries.listed.push({ source: "o/r", name: "tides", audits: { snyk: "low" } });
  model.reply(call("skill", { action: "install", name: "skills-sh:o/r/tides" }), "It is there.");
  expect(await send("Install tides", /Install tides\?/)).toContain("snyk: low");
  chat.press("Install");
  await chat.sees("It is there.");
  commit({ "skills/tides/SKILL.md": tides("Two") });
  await send("/skill update", /Update tides\?/);
  chat.press("Update");
  await chat.sees("Updated tides");
  expect(home.read(`${home.workspace}/skills/tides/SKILL.md`)).toBe(tides("Two"));
  expect(await send("/skill doctor tides", /TIDE_KEY/)).toContain("Run /secret tides TIDE_KEY VALUE");

  // Turning proposals off ends the review that is going on.
  model.reply(call("skill", { action: "get", name: "tides" }), "In feet.", "In metres, then.", hang());
  await send("When is high water?", /In feet/);
  await send("No, in metres", /In metres/);
  const triage = await until(() => model.requests.find(isTriage));
  await send("/config set proposals.enabled false", /is now/);
  await until(() => triage.state === "aborted");
  expect(chat.texts.join("\n")).not.toMatch(/nanobot (skills|secrets)/);
  expect(model.rejections).toEqual([]);
});
