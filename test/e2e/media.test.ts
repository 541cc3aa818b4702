import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { repo } from "../fakes/home.ts";
import { png } from "../fakes/images.ts";
import { PROXY_MARK, startMarkingProxy } from "../fakes/proxy.ts";
import { call, type ModelRequest, together } from "../fakes/script.ts";
import { serve } from "../fakes/server.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

test.each([
  ["telegram", telegramWorld],
  ["discord", discordWorld],
])(
  "behind a proxy, %s brings text and photos, and a failed download still has its caption answered",
  async (name, open) => {
    const proxy = closing(await startMarkingProxy());
    const world = await open({ config: { channels: { [name]: { proxy: proxy.url } } } });
    const { model, chat, gateway } = world;
    const platform = "telegram" in world ? world.telegram : world.discord;
    platform.settings.proxyHeader = PROXY_MARK;
    model.reply("A fine cat.", "Send it again.");
    await gateway();
    await platform.connected();

    chat.photo(png(), { caption: "my cat" });
    await chat.sees("A fine cat.");
    platform.inject("download", { status: 404, times: Infinity });
    chat.document("notes.txt", "Milk", { caption: "what is on it?" });
    await chat.sees("Send it again.");

    expect(model.requests[0].messages[0].images).toEqual(["image/png"]);
    expect(model.requests[1].lastUserText).toContain("what is on it?");
    expect(chat.texts).toEqual([
      "A fine cat.",
      expect.stringMatching(/could not get.*notes\.txt.*404/),
      "Send it again.",
    ]);
    expect(platform.rejections).toEqual([]);
  },
);

test("a PDF, a Word file and a workbook that are sent in a chat are read", async () => {
  const { model, chat, gateway } = await telegramWorld();
  const readsIt = ({ lastUserText }: ModelRequest) =>
    call("read_file", { path: /: (\/\S+?)<\/note>/.exec(lastUserText)![1] });
  await gateway();
  for (const [name, words] of [
    ["invoice.pdf", "Café Müller owes €1,250.00"],
    ["lease.docx", "| Kitchen | Table | 1 |"],
    ["costs.xlsx", "007,2026-03-29 02:30:00,1234567.89,FALSE"],
  ]) {
    model.reply(readsIt, `I have read ${name}`);
    chat.document(name, readFileSync(new URL(`../tools/documents/files/${name}`, import.meta.url)), {
      caption: "read it",
    });
    await chat.sees(`I have read ${name}`);
    expect(model.requests.at(-1)!.lastToolResults).toMatchObject([
      { isError: false, text: expect.stringContaining(words) },
    ]);
  }
});

test("the files beside a built-in skill can be read, and none can be added", async () => {
  const { model, ask } = await terminalWorld();
  const script = `${repo}builtin-skills/exchange-rate/scripts/convert.mjs`;
  model.reply(
    together(call("read_file", { path: script }), call("write_file", { path: `${script}.new`, content: "x" })),
    "Done.",
  );
  await ask("how do you convert currencies?");
  expect(model.requests[1].lastToolResults).toMatchObject([
    { isError: false, text: expect.stringContaining(readFileSync(script, "utf8").split("\n")[1]) },
    { isError: true },
  ]);
  expect(existsSync(`${script}.new`)).toBe(false);
});

test("a page on this machine is refused until it is whitelisted, and then read as Markdown", async () => {
  const prose = "Sourdough needs flour, water, salt and a good deal of patience. ".repeat(10);
  const page = `<html><head><title>Bread</title></head><body><nav><a href="/">Sign in</a></nav>
    <article><p>${prose}</p><h2>Steps</h2><p>Knead it <b>well</b>. ${prose}</p></article></body></html>`;
  let visits = 0;
  const site = closing(
    await serve(async (_request, response) => {
      visits++;
      response.setHeader("content-type", "text/html").end(page);
    }),
  );
  const { model, ask, configure } = await terminalWorld();
  async function fetched() {
    model.reply(call("web_fetch", { url: site.url }), "Done.");
    expect(await ask("read the recipe")).toMatchObject({ code: 0, stdout: "Done.\n" });
    return model.requests.at(-1)!.lastToolResults[0];
  }

  expect(await fetched()).toMatchObject({ isError: true, text: expect.stringContaining("tools.ssrfWhitelist") });
  expect(visits).toBe(0);
  configure({ tools: { ssrfWhitelist: ["127.0.0.1"] } });
  const { text } = await fetched();
  expect(text).toContain("## Steps\n\nKnead it **well**.");
  expect(text).not.toContain("Sign in");
  expect(visits).toBe(1);
});
