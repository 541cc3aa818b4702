// What a new user, and the model that helps them, are told on the way to a first working skill.
import { expect, test } from "vitest";
import { turnHeader } from "../../src/context/user-turn.ts";
import { WEB_OWNER, webAddress } from "../../src/domain/web-chat.ts";
import type { Work } from "../../src/domain/work.ts";
import { repo } from "../fakes/home.ts";
import { call } from "../fakes/script.ts";
import { available } from "../sandbox/available.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const SKILL = `---
description: Searches the web.
metadata: { nanobot: { requires: { env: [SEARCH_KEY] } } }
---
Get a key at https://search.test, and run scripts/read.mjs https://example.com/article.`;

test("an installed skill says which key it lacks, and the key's likely host is found in its script", async () => {
  const { home, model, chat, gateway } = await telegramWorld();
  home.write("search/SKILL.md", SKILL);
  home.write("search/scripts/read.mjs", 'await fetch("https://api.search.test/read");');
  await gateway();
  model.reply(call("skill", { action: "install", name: home.path("search") }), "Over to you.");
  chat.send("Install it");
  await chat.sees("Install search?");
  chat.press("Install");
  await chat.sees("Over to you.");
  expect(model.requests[1].lastToolResults[0].text).toMatch(/not ready yet.*\/secret search SEARCH_KEY VALUE/);

  chat.send("/secret search SEARCH_KEY tvly-8fQ2xK9mZp4LwR7v");
  expect((await chat.sees("Saved for search")).text).toMatch(/names api\.search\.test, search\.test\./);
});

test.skipIf(!available.bubblewrap)("nanobot in its own sandbox refuses, and does not change an empty bot", async () => {
  // An installed nanobot is among the user's programs, which commands can run. A checkout may lie anywhere.
  const { home, model, ask } = await terminalWorld({ config: { tools: { exec: { sandboxRoBinds: [repo] } } } });
  const command = `node ${home.bin} cron add --kind reminder -m Stretch --at 18:00; ls -A ~`;
  model.reply(call("exec", { command }), ({ lastToolResults }) => lastToolResults[0].text);
  const { stdout } = await ask("Remind me to stretch");
  expect(stdout).toContain("Nothing was done");
  expect(stdout).not.toContain(".nanobot");
});

test("the console's user is given no made-up name", () => {
  const origin = { address: webAddress("a"), audience: "private", sender: WEB_OWNER, byOwner: true };
  const work = { kind: "message", origin, input: { text: "Hi", attachments: [] } } as unknown as Work;
  expect(turnHeader(work, 0, "UTC").text).toMatch(/, web<\/note>$/);
});
