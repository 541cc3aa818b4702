import { expect, onTestFinished, test, vi } from "vitest";
import { checkTelegram } from "../../src/channels/telegram/telegram.ts";
import { png } from "../fakes/images.ts";
import { onTelegram } from "./harness.ts";

async function listening() {
  const scene = await onTelegram();
  return { ...scene, ...(await scene.store.listen(scene.channel)) };
}

test("each topic is answered in itself, and General with no thread id", async () => {
  const { channel, group, store } = await listening();
  const topics = [group.topic(7), group.topic(9), group.topic(1)];
  for (const topic of topics) topic.send("Hello");
  topics[2]!.send("A reply", { replyTo: topics[2]!.send("A question") });
  const inputs = await store.holds(5);
  expect(inputs.map(({ address }) => address.thread)).toEqual(["7", "9", undefined, undefined, undefined]);
  expect(inputs[0]!.quoted).toBeUndefined();
  for (const { address } of inputs.slice(0, 3)) {
    await channel.send(address, { plain: `In ${address.thread ?? "General"}` }, { nonce: "" });
  }
  expect(topics.map(({ texts }) => texts)).toEqual([["In 7"], ["In 9"], ["In General"]]);
});

test("a command is for the bot unless it names another or was forwarded", async () => {
  const { group, store } = await listening();
  for (const text of ["/new", "/skill@Nano_Test_Bot weather", "/new@otherbot", "@nano_test_bot2 hi"]) group.send(text);
  group.send("/new", { forwardedFrom: "Carol" });
  expect(await store.holds(5)).toMatchObject([
    { text: "/new", addressed: true },
    { text: "/skill weather", addressed: true },
    { text: "/new@otherbot", addressed: false },
    { addressed: false },
    { addressed: false, forwardedFrom: "Carol" },
  ]);
});

test("quotes, hidden links and things without text reach the model as words", async () => {
  const { chat, store } = await listening();
  chat.send("Why?", { replyTo: chat.send("One. Two."), quote: "Two." });
  chat.send("😀 this", { extra: { entities: [{ type: "text_link", offset: 3, length: 4, url: "https://a.test/" }] } });
  chat.send("", { extra: { sticker: { emoji: "👍" } } });
  chat.send("", { extra: { location: { latitude: 52.5, longitude: 13.4 } } });
  chat.send("", { extra: { contact: { first_name: "Carol", phone_number: "+100" } } });
  const blocks = [
    { type: "paragraph", text: ["See ", { type: "url", text: "this", url: "https://a.test/" }] },
    { type: "table", cells: [[{ text: "a" }, { text: { type: "bold", text: "b" } }]] },
  ];
  chat.send("", { extra: { rich_message: { blocks } } });
  const inputs = await store.holds(7);
  expect(inputs[1]!.quoted).toEqual({ from: "Alice", text: "Two." });
  expect(store.texts().slice(2)).toEqual([
    "😀 [this](https://a.test/)",
    "[Sticker: 👍]",
    "[Location: 52.5, 13.4]",
    "[Contact: Carol, +100]",
    "See [this](https://a.test/)\na | b",
  ]);
});

test("other bots and service messages are passed over, and acknowledged", async () => {
  const { fake, group, store } = await listening();
  group.as({ id: 5, first_name: "Other", is_bot: true }).send("@nano_test_bot ping");
  group.send("", { extra: { new_chat_title: "Ours" } });
  group.send("Hello");
  await store.receives("Hello");
  await fake.until(() => !fake.pending.length);
  expect(store.texts()).toEqual(["Hello"]);
});

test("albums and cut pastes say that more may follow, and a huge photo gives way to a smaller size", async () => {
  const { channel, chat, store } = await listening();
  chat.album([png(), png()]);
  chat.send("x".repeat(4090));
  chat.photo(png(9, 9), { size: 6 * 2 ** 20 });
  const inputs = await store.holds(4);
  expect(inputs.map(({ partial }) => partial)).toEqual([true, true, true, false]);
  expect(await channel.download(inputs[3]!.attachments[0]!, new AbortController().signal)).toEqual(png(1, 1));
});

test("an update that is offered again has the same id, and ids that start again are not skipped", async () => {
  const { fake, chat, store } = await listening();
  const { update } = chat.send("Hello");
  await store.holds(1);
  fake.redeliver(update);
  const [first, second] = await store.holds(2);
  expect(second!.id).toBe(first!.id);

  await fake.until(() => !fake.pending.length);
  fake.nextUpdateId = 7;
  chat.send("A week later");
  await store.receives("A week later");
});

test("a poll that is never answered ends at its deadline, and does not count as alive", async () => {
  const { fake, channel, store } = await onTelegram();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  fake.inject("getUpdates", { hang: true });
  const listened = store.listen(channel);
  await fake.until(() => fake.callsTo("getUpdates").length);
  vi.advanceTimersByTime(36_000);
  expect(await (await listened).ended).toMatchObject({
    fault: "transient",
    message: expect.stringContaining("timed out"),
  });
  expect(store.beats).toBe(0);
});

test("a webhook and a second poller are each named, with the fix", async () => {
  const { fake, channel, store } = await onTelegram({ webhook: true });
  const conflict = (fix: string) => ({ fault: "conflict", message: expect.stringContaining(fix) });
  expect(await (await store.listen(channel)).ended).toMatchObject(conflict("deleteWebhook"));
  fake.settings.webhook = false;
  const { ended } = await store.listen(channel);
  await fake.connected();
  await store.listen(channel);
  expect(await ended).toMatchObject(conflict("stop it"));
});

test("a draft gives way to the reply, which has no preview and pings nobody", async () => {
  const { fake, channel, chat, address } = await onTelegram();
  await channel.draft!(address, 1, channel.render("Ask **@bo")[0]!);
  expect(chat.draft).toBe("Ask **@bo");
  const [part] = channel.render("Ask **@bob** or [Carol](tg://user?id=3) ![chart](https://a.test/c.png)");
  const id = await channel.send(address, part!, { nonce: "" });
  expect(chat.draft).toBeUndefined();
  expect(chat.messages[0]).toMatchObject({
    text: "Ask @bob or Carol (tg://user?id=3) chart",
    entities: [{ type: "code", offset: 4, length: 4 }, { url: "https://a.test/c.png" }],
    preview: false,
  });

  fake.settings.formatting = false;
  await expect(channel.edit(address, id, part!)).rejects.toMatchObject({ fault: "rejected" });
  await channel.edit(address, id, { plain: part!.plain });
  expect(chat.messages[0]).toMatchObject({
    text: "Ask @\u2060bob or Carol (tg://user?id=3) chart (https://a.test/c.png)",
    preview: false,
  });
});

test("a picture goes as a photo, or as a document if Telegram will not have it", async () => {
  const { channel, chat, address } = await onTelegram();
  await channel.sendFile(address, { name: "a.png", bytes: png() }, "");
  await channel.sendFile(address, { name: 'b\n".png', bytes: Buffer.from("no picture") }, "");
  expect(chat.messages.map(({ file }) => file)).toMatchObject([
    { kind: "photo" },
    { kind: "document", name: "b__.png" },
  ]);
});

test("the check gives the bot's link, and tells of privacy mode", async () => {
  const { fake, settings } = await onTelegram();
  const link = "https://t.me/nano_test_bot";
  expect(await checkTelegram(settings)).toEqual({ account: "@nano_test_bot", link, advice: [] });
  fake.settings.privacy = true;
  expect((await checkTelegram(settings)).advice).toEqual([expect.stringContaining("/setprivacy")]);
});
