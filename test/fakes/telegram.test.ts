import { Api, InputFile } from "grammy";
import { expect, onTestFinished, test } from "vitest";
import { png } from "./images.ts";
import { startTelegram } from "./telegram.ts";

async function setUp(options?) {
  const telegram = await startTelegram(options);
  onTestFinished(telegram.close);
  return { telegram, api: new Api(telegram.token, { apiRoot: telegram.url }), chat: telegram.direct() };
}

test("an update stays until a higher offset acknowledges it", async () => {
  const { telegram, api, chat } = await setUp();
  const poll = api.getUpdates({ timeout: 50 });
  await telegram.connected();
  const { update } = chat.send("/new");
  expect(await poll).toMatchObject([{ message: { text: "/new", entities: [{ type: "bot_command" }] } }]);
  expect(await api.getUpdates()).toHaveLength(1);
  const offset = update.update_id + 1;
  expect(await api.getUpdates({ offset })).toEqual([]);
  telegram.redeliver(update);
  expect(await api.getUpdates({ offset })).toHaveLength(1);
  expect(await api.getUpdates({ offset })).toEqual([]);
});

test("a second poller ends the first, and a wrong token gets nowhere", async () => {
  const { telegram, api } = await setUp();
  const first = api.getUpdates({ timeout: 50 }).catch((error) => error);
  await telegram.connected();
  await api.getUpdates();
  expect(await first).toMatchObject({ error_code: 409 });
  await expect(new Api("1:wrong", { apiRoot: telegram.url }).getMe()).rejects.toMatchObject({ error_code: 401 });
});

test("a chat shows what is left after drafts, edits and deletes", async () => {
  const { api, chat } = await setUp();
  await api.sendMessageDraft(chat.id, 1, "Hal");
  expect(chat.draft).toBe("Hal");
  const kept = await api.sendMessage(chat.id, "Half");
  await api.deleteMessage(chat.id, (await api.sendMessage(chat.id, "Gone")).message_id);
  const html = '😀 <b>a &lt; b</b><pre><code class="language-js">x</code></pre>';
  const edit = () => api.editMessageText(chat.id, kept.message_id, html, { parse_mode: "HTML" });
  await edit();
  await expect(edit()).rejects.toThrow("message is not modified");
  expect(chat.draft).toBeUndefined();
  expect(chat.messages).toMatchObject([
    { text: "😀 a < bx", raw: html, entities: [{ type: "bold", offset: 3, length: 5 }, { language: "js" }] },
  ]);
});

test.each(["a < b", "a & b", "&nbsp;", "<p>a</p>", "<b>a", "<b><i>a</b></i>", "<b><code>a</code></b>"])(
  "refuses the markup %s",
  async (html) => {
    const { api, chat } = await setUp();
    await expect(api.sendMessage(chat.id, html, { parse_mode: "HTML" })).rejects.toThrow("can't parse entities");
  },
);

test("holds Telegram's limits", async () => {
  const { telegram, api, chat } = await setUp();
  const topic = telegram.group().topic(7);
  await api.sendMessage(topic.id, "x".repeat(4096), { message_thread_id: 7 });
  expect([topic.texts.length, telegram.group().texts.length]).toEqual([1, 0]);
  await expect(api.sendMessage(chat.id, "x".repeat(4097))).rejects.toThrow("too long");
  await expect(api.sendMessage(topic.id, "x", { message_thread_id: 1 })).rejects.toThrow("thread not found");
  await expect(api.sendMessageDraft(topic.id, 1, "x")).rejects.toThrow("private");
  await expect(api.setMyCommands([{ command: "a-b", description: "x" }])).rejects.toThrow("BOT_COMMAND_INVALID");
  expect(telegram.rejections).toHaveLength(4);
});

test("files and button presses travel both ways", async () => {
  const { telegram, api, chat } = await setUp();
  const reply_markup = { inline_keyboard: [[{ text: "Allow", callback_data: "yes" }]] };
  await api.sendPhoto(chat.id, new InputFile(png(), "图 1.png"), { caption: "Here", reply_markup });
  expect(chat.messages).toMatchObject([{ text: "Here", file: { name: "图 1.png", data: png() } }]);
  chat.document("notes.txt", "Buy milk");
  chat.press("Allow");
  const [{ message }, { callback_query }] = await api.getUpdates();
  const { file_path } = await api.getFile(message.document.file_id);
  expect(await (await fetch(`${telegram.url}/file/bot${telegram.token}/${file_path}`)).text()).toBe("Buy milk");
  expect(callback_query.data).toBe("yes");
  expect(await api.answerCallbackQuery(callback_query.id)).toBe(true);
});

test("an injected fault strikes once, before or after the call takes effect", async () => {
  const { telegram, api, chat } = await setUp();
  telegram.inject("sendMessage", { retryAfter: 3 });
  await expect(api.sendMessage(chat.id, "one")).rejects.toMatchObject({ parameters: { retry_after: 3 } });
  const lift = telegram.inject("sendMessage", { applied: true, hang: true });
  const sending = api.sendMessage(chat.id, "two");
  await chat.sees("two");
  lift();
  await sending;
  expect(chat.texts).toEqual(["two"]);
});
