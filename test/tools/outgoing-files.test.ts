import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { policyFor } from "../../src/sandbox/policy.ts";
import { takeNamedFiles } from "../../src/tools/outgoing-files.ts";
import { scratchAssistant } from "../assistant/scratch.ts";
import { telegramWorld } from "../e2e/world.ts";
import { png } from "../fakes/images.ts";
import { call } from "../fakes/script.ts";

async function chat() {
  const { home, assistant } = await scratchAssistant();
  for (const name of ["a.png", "my chart (1).png", "b.tar.gz"]) home.write(`${home.workspace}/${name}`, "x");
  function take(text: string, audience = "private") {
    const work = { kind: "message", origin: { address: { channel: "telegram" } } };
    const sender = { work, policy: policyFor(assistant.config, audience as never), maxUploadBytes: 100 };
    const taken = takeNamedFiles(sender as never, assistant.secrets, text.replaceAll("@", home.workspace));
    return [
      taken.text.replaceAll(home.workspace, "@"),
      ...taken.replies.map(({ file, text: words }) => file?.name ?? words),
    ];
  }
  return { home, take };
}

test("a reply names a file in the ways that skills and models write it", async () => {
  const { take } = await chat();
  for (const line of [
    "MEDIA:@/a.png",
    "MEDIA: a.png",
    "- **MEDIA:** `./a.png`",
    "![Rain](a.png)",
    '![](file://@/a.png "T")',
  ]) {
    expect(take(`Here.\n${line}\r\nBye.`)).toEqual(["Here.\nBye.", "a.png"]);
  }
  for (const line of ["MEDIA: @/my chart (1).png", "![](my%20chart%20(1).png)", "![](<my chart (1).png>)"]) {
    expect(take(line)).toEqual(["", "my chart (1).png"]);
  }
  expect(take("See ![the rain](a.png), and MEDIA:@/b.tar.gz.\nMEDIA:a.png")).toEqual([
    "See the rain, and `b.tar.gz`.",
    "a.png",
    "b.tar.gz",
  ]);
});

test("code, addresses and prose send nothing", async () => {
  const { take } = await chat();
  for (const text of [
    "Write `MEDIA:a.png` or `![](a.png)`.",
    "```\nMEDIA:a.png\n```",
    "![logo](https://example.com/a.png) MEDIA:https://example.com/a.png",
    "SOCIAL MEDIA: example.com, and\nMEDIA: the press",
  ]) {
    expect(take(text)).toEqual([text]);
  }
});

test("a file beyond the turn's access or the chat's limit is not sent, and the user is told", async () => {
  const { home, take } = await chat();
  symlinkSync(home.path(".nanobot/config.json"), `${home.workspace}/link.png`);
  home.write(`${home.workspace}/big.png`, "x".repeat(101));
  expect(take("MEDIA:link.png")).toEqual(["MEDIA:link.png", expect.stringContaining("Access denied")]);
  expect(take("MEDIA:@/a.png", "guest:telegram:2")[1]).toContain("Access denied");
  expect(take("![](big.png)\n![](gone.png)")[1]).toMatch(/too large.*\n`gone.png` was not sent. There is no such file/);
});

test("the file follows the answer into the chat, once", async () => {
  const { model, home, chat: direct, gateway } = await telegramWorld();
  home.write(`${home.workspace}/rain.png`, png());
  home.write(`${home.workspace}/notes.txt`, "Milk");
  model.reply(
    call("message", { content: "", media: ["notes.txt"] }),
    "It rains.\nMEDIA:rain.png\nMEDIA:notes.txt",
    "Bye",
  );
  await gateway();
  direct.send("Weather?");
  await direct.sees("It rains.");
  direct.send("Thanks");
  await direct.sees("Bye");
  expect(direct.messages.map(({ file, text }) => file?.kind ?? text)).toEqual([
    "document",
    "It rains.",
    "photo",
    "Bye",
  ]);
});
