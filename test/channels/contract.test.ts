import { describe, expect, onTestFinished, test } from "vitest";
import { channelNamed } from "../../src/channels/registry.ts";
import { png } from "../fakes/images.ts";
import { PROXY_MARK, startMarkingProxy } from "../fakes/proxy.ts";
import { until } from "../fakes/until.ts";
import { onDiscord, onEmail, onFeishu, onSlack, onTelegram } from "./harness.ts";

const forever = new AbortController().signal;
const nonce = { nonce: "n1" };

/** `send` and `ack` are the fake's names for sending and for confirming a press. `secret` is a key of the config. */
const telegram = {
  name: "telegram",
  open: onTelegram,
  send: "sendMessage",
  ack: "answerCallbackQuery",
  mention: "@nano_test_bot",
  secret: "token",
};
const discord = {
  name: "discord",
  open: onDiscord,
  send: "createMessage",
  ack: "callback",
  mention: "<@900000000000000001>",
  secret: "token",
};
const slack = {
  name: "slack",
  open: onSlack,
  send: "chat.postMessage",
  ack: "chat.postEphemeral",
  mention: "<@U0BOT00001>",
  secret: "botToken",
};
const feishu = {
  name: "feishu",
  open: onFeishu,
  send: "send",
  ack: undefined,
  mention: "@nanobot",
  secret: "appSecret",
};
const email = { name: "email", open: onEmail, send: "send", secret: "imapPassword" };

describe.each([telegram, discord, slack, feishu, email])("$name", ({ name, open, send, secret }) => {
  test("a direct message arrives, and its reply is shown", async () => {
    const { fake, channel, chat, address, store } = await open();
    await store.listen(channel);
    chat.send("Hello");
    const input = await store.receives("Hello");
    expect(input).toMatchObject({
      address: { channel: name, chat: address.chat, group: false },
      sender: { id: String(chat.user.id), name: expect.stringMatching(/^alice$/i) },
      addressed: true,
    });
    await channel.send(input.address, channel.render("Hi")[0]!, nonce);
    expect([chat.texts, store.texts(), fake.rejections]).toEqual([["Hi"], ["Hello"], []]);
  });

  test("what is written while nobody listens comes afterwards, in order", async () => {
    const { channel, chat, store } = await open();
    const { close } = await store.listen(channel);
    chat.send("before");
    await store.receives("before");
    await close();
    for (const text of ["one", "two"]) chat.send(text);
    await store.listen(channel);
    chat.send("after");
    await store.receives("after");
    // The gateway drops a message that comes again under its id.
    expect([...new Map(store.inputs.map(({ id, text }) => [id, text])).values()]).toEqual([
      "before",
      "one",
      "two",
      "after",
    ]);
  });

  test("someone who has not written yet is reached by their id, without listening", async () => {
    const { channel, chat, address } = await open();
    await channel.send(
      { ...address, chat: channelNamed(name).ids.directChat(String(chat.user.id)) },
      { plain: "Reminder" },
      nonce,
    );
    expect(chat.texts).toEqual(["Reminder"]);
  });

  test("a message that could not be stored comes again, in its place", async () => {
    const { channel, chat, store } = await open();
    store.refuses = "two";
    const { ended } = await store.listen(channel);
    for (const text of ["one", "two", "three"]) chat.send(text);
    expect(await ended).toEqual(new Error("The disk is full"));
    expect(store.texts()).toEqual(["one"]);

    store.refuses = undefined;
    await store.listen(channel);
    await store.receives("three");
    expect(store.texts()).toEqual(["one", "two", "three"]);
  });

  test("stopping is no error", async () => {
    const { channel, store } = await open();
    const { close } = await store.listen(channel);
    expect(await close()).toBeUndefined();
  });

  test("photos and documents are downloaded, and files sent back", async () => {
    const { channel, chat, store } = await open();
    await store.listen(channel);
    chat.photo(png(3, 3), { caption: "Look" });
    chat.document("notes.txt", "Milk");
    const attachments = (await store.holds(2)).flatMap((input) => input.attachments);
    expect(store.texts()).toEqual(["Look", ""]);
    expect(attachments).toMatchObject([{ kind: "photo" }, { kind: "file", name: "notes.txt" }]);
    const contents = await Promise.all(attachments.map((file) => channel.download(file, forever)));
    expect(contents).toEqual([png(3, 3), Buffer.from("Milk")]);

    await channel.sendFile(store.inputs[0].address, { name: "Bericht März.csv", bytes: Buffer.from("a,b") }, "n1");
    const shown = chat.messages[0]!;
    expect("files" in shown ? shown.files[0] : shown.file).toMatchObject({
      name: "Bericht März.csv",
      data: Buffer.from("a,b"),
    });
  });

  test.each([
    [{ status: 502 }, { fault: "transient" }],
    [{ disconnect: true }, { fault: "transient", mayHaveArrived: true }],
    [{ status: 403 }, { fault: "rejected" }],
  ])("a send that meets %o is tried once", async (fault, expected) => {
    const { fake, channel, address } = await open();
    fake.inject(send, fault);
    const error = await channel.send(address, { plain: "Hi" }, nonce).catch((thrown) => thrown);
    expect(error).toMatchObject(expected);
    expect(error.stack).not.toContain(fake.token);
    expect(fake.callsTo(send)).toHaveLength(1);
  });

  test("a bad credential names the setting to fix, each time", async () => {
    const { channel, address, store } = await open({}, { [secret]: "1:wrong" });
    const expected = { fault: "setup", message: expect.stringContaining(`channels.${name}.${secret}`) };
    expect(await (await store.listen(channel)).ended).toMatchObject(expected);
    await expect(channel.send(address, { plain: "Hi" }, nonce)).rejects.toMatchObject(expected);
  });

  test("a long reply with code across the limit arrives whole", async () => {
    const { fake, channel, chat, address } = await open();
    const code = Array.from({ length: 300 }, (_, n) => `if (a && b < ${n}) say("👩‍👩‍👧");`);
    const parts = channel.render(`Here:\n\n\`\`\`js\n${code.join("\n")}\n\`\`\`\n\nDone.`);
    for (const [index, part] of parts.entries()) await channel.send(address, part, { nonce: `n${index}` });
    const lines = chat.texts.flatMap((text) => text.split("\n"));
    expect(lines.filter((line) => line && !line.startsWith("```"))).toEqual(["Here:", ...code, "Done."]);
    expect(fake.rejections).toEqual([]);
  });
});

describe.each([telegram, discord, slack, feishu])("$name, as a chat app", ({ open, send, ack, mention }) => {
  test("a reply is edited and removed", async () => {
    const { fake, channel, chat, address } = await open();
    const id = await channel.send(address, channel.render("Hi")[0]!, nonce);
    await channel.edit(address, id, channel.render("Hi there")[0]!);
    await channel.edit(address, id, channel.render("Hi there")[0]!);
    expect(chat.texts).toEqual(["Hi there"]);

    await channel.remove(address, id);
    expect(chat.texts).toEqual([]);
    await expect(channel.edit(address, id, { plain: "Gone" })).rejects.toMatchObject({ fault: "rejected" });
    expect(fake.callsTo(send)).toHaveLength(1);
  });

  test("a rate limit says how long to wait", async () => {
    const { fake, channel, address } = await open();
    fake.inject(send, { retryAfter: 30 });
    const expected = { fault: "limited", retryAfterMs: expect.closeTo(30_000, -3) };
    await expect(channel.send(address, { plain: "Hi" }, nonce)).rejects.toMatchObject(expected);
    expect(fake.callsTo(send)).toHaveLength(1);
  });

  test("a voice note is downloaded", async () => {
    const { channel, chat, store } = await open();
    await store.listen(channel);
    chat.voice(Buffer.from("OggS"));
    const [voice] = (await store.holds(1))[0].attachments;
    expect([voice.kind, String(await channel.download(voice, forever))]).toEqual(["voice", "OggS"]);
  });

  test("in a group, a mention or a reply is for the bot and chatter is not", async () => {
    const { channel, group, store } = await open();
    await store.listen(channel);
    group.send(`${mention} what time is it?`);
    const { address } = await store.receives("what time is it?");
    await channel.send({ ...address, thread: undefined }, { plain: "Noon" }, nonce);
    group.send("Sure?", { replyTo: group.messages[0] as never });
    group.send("Lunch, anyone?");
    expect(await store.holds(3)).toMatchObject([
      { addressed: true, address: { group: true } },
      { addressed: true, quoted: { from: "nanobot", text: "Noon" } },
      { addressed: false },
    ]);
  });

  test("a download that fails says so without its address", async () => {
    const { fake, channel, chat, store } = await open();
    await store.listen(channel);
    chat.document("notes.txt", "Milk");
    const [input] = await store.holds(1);
    fake.inject("download", { status: 404 });
    await expect(channel.download(input!.attachments[0]!, forever)).rejects.toMatchObject({
      fault: "rejected",
      message: "The file could not be downloaded (HTTP 404).",
    });
  });

  test("a button press reaches the listener and is acknowledged", async () => {
    const { fake, channel, chat, address, store } = await open();
    await store.listen(channel);
    await channel.send(address, { plain: "Run it?" }, { ...nonce, buttons: [{ label: "Yes", data: "ok:1" }] });
    const pressed = chat.press("Yes");
    const confirmation = ack
      ? (await until(() => fake.callsTo(ack).find(({ status }) => status))).params
      : await pressed;
    expect(JSON.stringify(confirmation)).toContain("Allowed.");
    expect(store.presses).toMatchObject([{ sender: { id: String(chat.user.id) }, data: "ok:1" }]);
    expect(fake.rejections).toEqual([]);
  });

  test("requests, sends and downloads go through the proxy", async () => {
    const proxy = await startMarkingProxy();
    onTestFinished(proxy.close);
    const { fake, channel, chat, address, store } = await open({ proxyHeader: PROXY_MARK }, { proxy: proxy.url });
    await store.listen(channel);
    chat.document("notes.txt", "Milk");
    const [input] = await store.holds(1);
    await channel.send(address, { plain: "Hi" }, nonce);
    expect(String(await channel.download(input!.attachments[0]!, forever))).toBe("Milk");
    expect(proxy.forwarded.length).toBeGreaterThanOrEqual(fake.calls.length);
  });
});

describe.each([telegram, discord])("$name, with a menu", ({ name, open }) => {
  test("typing is shown", async () => {
    const { channel, chat, address } = await open();
    await channel.typing(address);
    expect(chat.typing).toBe(1);
  });

  test("the menu keeps what the platform can show", async () => {
    const { fake, channel } = await open();
    const odd = ["x".repeat(33), "two words", "stop", "Stop"].map((word) => ({ name: word, description: "" }));
    const skills = Array.from({ length: 150 }, (_, n) => ({ name: `skill-${n}`, description: "😀\n".repeat(200) }));
    await channel.setMenu([...odd, ...skills]);
    const names = fake.commands.map((entry) => ("command" in entry ? entry.command : entry.name));
    expect(names).toHaveLength(100);
    expect(names.slice(0, 2)).toEqual(["stop", name === "telegram" ? "skill_0" : "skill-0"]);
  });
});
