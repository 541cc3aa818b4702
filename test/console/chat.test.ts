// The console's chat in a real browser. All tests share one gateway and one page, and each has a chat of its own.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import type { Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { png } from "../fakes/images.ts";
import { call, echo, fail, hang, say, together } from "../fakes/script.ts";
import { startServer, type Server } from "../gateway/http/server.ts";
import { faultsOf, openBrowser } from "./browser.ts";
import { writeLongChat } from "./long-chat.ts";

const KEY = "k3y-of-the-tides-0192837465";
let server: Server;
let browser: Awaited<ReturnType<typeof openBrowser>>;
let page: Page;
let chats = 0;

beforeAll(async () => {
  server = await startServer({
    config: {
      tools: { exec: { sandbox: "ask" } },
      skills: { entries: { tides: { env: { TIDES_KEY: KEY } } } },
      modelPresets: { fast: { model: "anthropic/claude-haiku-4-5" } },
    },
    prepare: (home) => writeLongChat(home, "long", 400, (index) => `Message ${index}.`),
  });
  browser = await openBrowser(`${server.origin}/#login=${await server.code()}`);
  page = browser.page;
});
beforeEach(async () => {
  await browser.go(`chat/chat-${++chats}`);
  await page.locator(`a.back[href="#/chat/chat-${chats}/list"]`).waitFor({ state: "attached" });
  await page.getByText("What can I do for you?").waitFor();
});
afterEach(() =>
  assert.deepEqual([browser.problems.splice(0), server.model.rejections, server.model.unused()], [[], [], 0]),
);
afterAll(async () => {
  await browser?.browser.close();
  await server.close();
});

const box = () => page.getByRole("textbox", { name: "Message" });
const messages = (tab = page) => tab.getByRole("region", { name: "Messages" });
const sees = (text: string | RegExp, tab = page) => messages(tab).getByText(text).first().waitFor();
const button = (name: string | RegExp) => page.getByRole("button", { name, exact: true });
/** The stored rows of the chat, once the turn is over. */
async function rows(tab = page) {
  await tab.getByRole("button", { name: "Stop", exact: true }).waitFor({ state: "detached" });
  return (await messages(tab).locator(".rows > *").allTextContents()).map((text) => text.trim());
}
async function send(text: string) {
  await box().fill(text);
  await box().press("Enter");
}

const focused = () => page.evaluate(`document.activeElement.getAttribute("aria-label")`);

test("the link is gone from the address, and the login is in no cookie", async () => {
  expect([page.url().includes("login"), await browser.context.cookies()]).toEqual([false, []]);
  expect((await server.send("/")).headers["content-security-policy"]).toContain("default-src 'none'");
});

test("a reply streams as Markdown, and a reload and a second tab in mid-turn lose and repeat nothing", async () => {
  const stream = new PassThrough({ objectMode: true });
  server.model.reply(say(stream));
  await send("Tell me");
  stream.write("**High** water ");
  await messages().locator("strong", { hasText: "High" }).waitFor();
  await box().fill("half a thought");
  await page.reload();
  const second = await browser.context.newPage();
  await second.goto(page.url());
  for (const tab of [page, second]) await sees("High water", tab);
  stream.end("is at six.");
  for (const tab of [page, second]) expect(await rows(tab)).toEqual(["You: Tell me", "nanobot: High water is at six."]);
  expect(await box().inputValue()).toBe("half a thought");
  await second.close();
});

test("a kill in mid-turn repeats no call, and a message that is sent meanwhile arrives once", async () => {
  const { model } = server;
  model.reply(call("write_file", { path: "once.txt", content: "one\n" }), hang(say("Half an answer,")));
  await send("First");
  await sees("Half an answer,");
  await server.gateway().kill("SIGKILL");
  await page.getByText("The gateway cannot be reached").waitFor();
  await send("/status");
  await sees("Sending…");
  model.reply("The whole answer.");
  await server.restart("SIGKILL");
  await sees("The whole answer.");
  await messages().locator(".notice").waitFor();
  const shown = await rows();
  const count = (text: string) => shown.filter((row) => row.includes(text)).length;
  expect(["You: First", "write_file", "You: /status", "The whole answer", "Half an"].map(count)).toEqual([
    1, 1, 1, 1, 0,
  ]);
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a message that is offered twice, as after a lost answer, is taken once", async () => {
  server.model.reply(echo);
  const [offer] = await Promise.all([page.waitForRequest("**/api/chat/send"), send("Only once")]);
  await sees("re: Only once");
  const headers = { "x-nanobot-login": offer.headers()["x-nanobot-login"] };
  expect((await server.send("/api/chat/send", { method: "POST", headers, body: offer.postData()! })).status).toBe(200);
  await page.reload();
  await sees("re: Only once");
  expect(await rows()).toEqual(["You: Only once", "nanobot: re: Only once"]);
});

test("a command is approved with a button, and calls, output and diffs show as they happen", async () => {
  const { home, model } = server;
  home.write(`${home.workspace}/trip.md`, "surf at 9\n");
  model.reply(
    together(
      say("The tide turns at 6:12."),
      call("edit_file", { path: "trip.md", old_text: "at 9", new_text: "at 6" }),
    ),
    call("exec", { command: `echo wait''ing; until [ -e go ]; do sleep 0.05; done` }),
    "Moved.",
  );
  await send("Move my surf");
  await button("Run once").waitFor();
  expect(await messages().locator(".diff .added").textContent()).toBe("+surf at 6");
  expect(await faultsOf(page)).toEqual([]);
  await page.reload();
  await button("Run once").click();
  await messages()
    .locator("pre", { hasText: /^waiting/ })
    .waitFor();
  home.write(`${home.workspace}/go`, "");
  await sees("Moved.");
  expect(await focused()).toBe("Message");
  expect((await rows()).filter((row) => row.includes("6:12"))).toHaveLength(1);
  expect(await button("Run once").count()).toBe(0);
});

test("stop ends a turn, and a failure is shown", async () => {
  server.model.reply(hang(say("On and on")), fail(401, "invalid x-api-key"));
  await send("Go on");
  await sees("On and on");
  await button("Stop").click();
  await sees("Stopped.");
  expect(await focused()).toBe("Message");
  await send("Again");
  expect(await messages().locator(".note.error").textContent()).toMatch(/key/);
});

test("files and images go in and out", async () => {
  const { home, model } = server;
  home.write(`${home.workspace}/chart.png`, png(40, 30));
  home.write(`${home.workspace}/page.svg`, "<svg/>");
  model.reply(call("message", { content: "", media: ["chart.png", "page.svg"] }), "There.");
  await page.locator("input[type=file]").setInputFiles([
    { name: "照片.png", mimeType: "image/png", buffer: png() },
    { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("hello") },
  ]);
  for (const name of [/Remove 照片.png/, /Remove notes.txt/]) await button(name).waitFor();
  await send("Look");
  await sees("There.");
  const asked = model.requests.at(-2)!.messages[0];
  expect(asked.images).toEqual(["image/png"]);
  expect(readFileSync(/\S+notes\.txt/.exec(asked.text)![0], "utf8")).toBe("hello");
  await page.waitForFunction(
    () =>
      [...document.querySelectorAll<HTMLImageElement>(".chat-file img")].map((image) => image.naturalWidth).join() ===
      "8,40",
  );
  const [download] = await Promise.all([page.waitForEvent("download"), button(/Save page.svg/).click()]);
  expect(readFileSync(await download.path(), "utf8")).toBe("<svg/>");
});

test("text stays text: no markup runs, no image is fetched, and no secret is shown", async () => {
  const markup = `<img src="/x" onerror="document.title='run'"><form><input></form>`;
  server.model.reply(`${markup}\n\n![pixel](https://other.example/p.png) [go](javascript:alert(1)) 2*3*4 ${KEY}`);
  await send(`${markup} **mine**`);
  await sees("pixel");
  const [mine, reply] = await rows();
  expect(mine).toBe(`You: ${markup} **mine**`);
  expect(reply).toBe(`nanobot: ${markup}pixel go (javascript:alert(1)) 2*3*4 [secret:TIDES_KEY]`);
  expect(await messages().locator("img, form, input").count()).toBe(0);
  const links = await messages().getByRole("link").all();
  expect(await Promise.all(links.map((link) => link.getAttribute("href")))).toEqual(["https://other.example/p.png"]);
});

test("a key that is sent with /secret is kept neither in the chat nor in the browser", async () => {
  const key = "an0ther-k3y-5647382910";
  await box().fill(`/secrets weather WEATHER_KEY ${key}`);
  const typed = await page.evaluate("JSON.stringify([localStorage, sessionStorage])");
  await box().press("Enter");
  await sees("Saved for weather");
  const database = server.home.read(".nanobot/config.db") + server.home.read(".nanobot/config.db-wal");
  expect([typed, await page.content(), database].join().includes(key)).toBe(false);
  expect((await rows()).join()).not.toMatch(/delete/i);
});

test("Enter within an input method picks a word and sends nothing", async () => {
  const input = await browser.context.newCDPSession(page);
  await box().focus();
  await input.send("Input.imeSetComposition", { text: "ni hao", selectionStart: 6, selectionEnd: 6 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await input.send("Input.insertText", { text: "你好" });
  // Safari reports the key only after the composition has ended.
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  expect(await box().inputValue()).toBe("你好");
  server.model.reply(echo);
  await box().press("Enter");
  await sees("re: 你好");
  expect(await rows()).toHaveLength(2);
});

test("the keyboard alone completes a command, and the model can be chosen", async () => {
  await page.keyboard.type("/hel");
  await page.getByRole("option", { name: /\/help/ }).waitFor();
  expect(await faultsOf(page)).toEqual([]);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await sees("Ask me anything");
  await page.getByRole("combobox", { name: "Model" }).selectOption("fast");
  await sees("now uses");
  server.model.reply(({ model }) => `I am ${model}`);
  await send("Who?");
  await sees("I am claude-haiku-4-5");
});

test("a job's result waits in its chat, which can be renamed and deleted", async () => {
  const { home, model } = server;
  model.reply(echo);
  await send("A walrus fact");
  await sees("re: A walrus fact");
  await button("Rename or delete").click();
  await page.getByLabel("Name", { exact: true }).fill("Sea life");
  await page.keyboard.press("Enter");
  await button("New chat").click();
  await page.getByText("What can I do for you?").waitFor();
  await home.run(["cron", "add", "-m", "Feed the *walrus*", "--name", "feed", "--kind", "reminder", "--every", "1d"]);
  await home.run(["cron", "run", "feed"]);
  await page.getByRole("link", { name: "Sea life Unread" }).click();
  await sees("Feed the *walrus*");

  await button("Rename or delete").click();
  await button("Delete").click();
  await button("Delete for good").click();
  await page.getByText("Deleted.").waitFor();
  await page.getByRole("link", { name: /Sea life/ }).waitFor({ state: "detached" });
  expect(home.read(".nanobot/config.db") + home.read(".nanobot/config.db-wal")).not.toContain("walrus fact");
});

test("a long chat opens at its end, and scrolls back to its start in order, with few rows in the page", async () => {
  await browser.go("chat/long");
  await sees("Message 399.");
  const numbers = async () =>
    (await messages().locator("[data-row]").allTextContents()).map((text) => Number(/\d+/.exec(text)![0]));
  await page.waitForFunction(() => {
    document.querySelector(".feed .scroll")!.scrollTop = 0;
    return document.querySelector("[data-row]")!.textContent.includes("Message 0.");
  });
  const shown = await numbers();
  expect(shown).toEqual(Array.from({ length: 100 }, (_, index) => index));
  await button("Go to the latest").click();
  await sees("Message 399.");
});
