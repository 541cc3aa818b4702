// Scans and large images reach the model on each way in: read_file, an attachment, web_fetch and an MCP result.
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { toOutput } from "../../../src/tools/mcp/result.ts";
import { closing, telegramWorld, terminalWorld } from "../../e2e/world.ts";
import { png } from "../../fakes/images.ts";
import { call } from "../../fakes/script.ts";
import { serve } from "../../fakes/server.ts";
import { file } from "./fixtures.ts";

const tooWide = png(9000, 40);

test("read_file shows a scan's first pages, and then those that it offered", async () => {
  const { model, home, ask } = await terminalWorld();
  const path = home.write(".nanobot/workspace/scan.pdf", "");
  writeFileSync(path, file("mixed.pdf"));
  model.reply(
    call("read_file", { path }),
    ({ lastToolResults }) => call("read_file", { path, pages: /pages="(.*)"/.exec(lastToolResults[0].text)![1] }),
    "Read.",
  );
  await ask("Read the scan");
  expect(model.requests.map(({ messages }) => messages.at(-1)!.images.length)).toEqual([0, 4, 2]);
  expect(model.requests[2].lastToolResults[0].text).toMatch(/\[Image of page 7\]$/);
  expect(model.rejections).toEqual([]);
});

test("web_fetch shows a scan's pages from #page on, and scales an image", async () => {
  const site = closing(
    await serve(
      async (request, response) => void response.end(request.url.pathname === "/a.png" ? tooWide : file("mixed.pdf")),
    ),
  );
  const { model, ask } = await terminalWorld({ config: { tools: { ssrfWhitelist: ["127.0.0.1"] } } });
  model.reply(
    call("web_fetch", { url: `${site.url}/scan#page=3-7` }),
    call("web_fetch", { url: `${site.url}/a.png` }),
    "Read.",
  );
  await ask("Read these");
  expect(model.requests.map(({ messages }) => messages.at(-1)!.images.length)).toEqual([0, 4, 1]);
  expect(model.requests[1].lastToolResults[0].text).toMatch(/Images from the web are untrusted.*Go on with #page=7 /s);
  expect(model.rejections).toEqual([]);
});

test("an image that is sent as a file is scaled down for the model", async () => {
  const { model, chat, gateway } = await telegramWorld();
  await gateway();
  model.reply("A long black strip.");
  chat.document("strip.png", tooWide, { caption: "What is this?" });
  await chat.sees("A long black strip.");
  expect(model.requests[0].messages[0].images).toEqual(["image/jpeg"]);
  expect(model.requests[0].lastUserText).toContain("scaled down");
});

test("an MCP result's images are scaled and its documents read, and a bad one spoils nothing", async () => {
  const resource = (name: string) => ({
    type: "resource",
    resource: { uri: `file:///${name}`, blob: file(name).toString("base64") },
  });
  const image = { type: "image", mimeType: "image/png", data: tooWide.toString("base64") };
  const content = [image, resource("form.pdf"), resource("locked.pdf"), resource("photo.heic")];
  expect(await toOutput({ content }, new AbortController().signal)).toMatchObject([
    expect.stringMatching(/scaled down.*1280\.00.*it is encrypted.*HEIC/s),
    { mediaType: "image/jpeg" },
  ]);
});
