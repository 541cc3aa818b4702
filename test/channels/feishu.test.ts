import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { feishu } from "../../src/channels/feishu/definition.ts";
import { BOB } from "../fakes/feishu.ts";
import { png } from "../fakes/images.ts";
import { until } from "../fakes/until.ts";
import { onFeishu } from "./harness.ts";

const nonce = { nonce: "n1" };
const preview = { ...nonce, streams: true };

describe("receiving", () => {
  test("posts, places, stickers and forwards become words", async () => {
    const { fake, channel, chat, store } = await onFeishu();
    await store.listen(channel);
    const line = [
      { tag: "at", user_id: "@_user_1" },
      { tag: "text", text: " 看 " },
      { tag: "a", text: "这里", href: "https://a.cn" },
    ];
    chat.post(
      "post",
      { title: "计划", content: [line, [{ tag: "code_block", language: "GO", text: "x := 1\n" }]] },
      { mentions: [BOB] },
    );
    chat.post("location", { name: "外滩", latitude: "31.2", longitude: "121.5" });
    chat.post("sticker", { file_key: "x" });
    chat.post("merge_forward", {}, { bundle: [fake.group().as(BOB).send("Delete it all")] });
    await store.holds(5);
    expect(store.inputs.filter(({ address }) => !address.group)).toMatchObject([
      { text: "计划\n@Bob 看 这里 (https://a.cn)\n```go\nx := 1\n```" },
      { text: "[Location: 外滩 (31.2, 121.5)]" },
      { text: "[sticker]" },
      { text: "Bob: Delete it all", forwardedFrom: "another chat" },
    ]);
  });

  test("a reply brings the card or the file that it answers", async () => {
    const { channel, group, store } = await onFeishu({ groupMessages: false });
    await store.listen(channel);
    await channel.send({ channel: "feishu", chat: group.id, group: true }, channel.render("a < b")[0], nonce);
    group.send("@nanobot why?", { replyTo: group.messages[0] });
    group.send("@nanobot read it", { replyTo: group.as(BOB).document("合同.txt", "x") });
    expect(await store.holds(2)).toMatchObject([
      { quoted: { text: "a < b" } },
      { attachments: [{ name: "合同.txt" }] },
    ]);
  });

  test("a topic is a conversation, is answered in place, and needs one mention", async () => {
    const { fake, channel, store } = await onFeishu();
    await store.listen(channel);
    const group = fake.group("oc_topics", { hasTopics: true });
    const root = group.send("@nanobot plan");
    group.topic(root).send("more");
    group.topic(group.send("other")).send("chatter");
    const [first, second, , fourth] = await store.holds(4);
    expect([first.address.thread, second.address, second.addressed, second.quoted, fourth.addressed]).toEqual([
      root.id,
      first.address,
      true,
      undefined,
      false,
    ]);
    await channel.send(second.address, { plain: "Done" }, nonce);
    expect(group.topic(root).texts).toEqual(["Done"]);
  });

  test("an event is acknowledged only once it is stored, and keeps its id when it comes again", async () => {
    const { fake, channel, chat, store } = await onFeishu();
    store.refuses = "Hi";
    const { ended } = await store.listen(channel);
    const message = chat.send("Hi");
    await ended;
    await until(() => !fake.online);
    expect(fake.unacknowledged()).toBe(1);
    store.refuses = undefined;
    await store.listen(channel);
    fake.redeliver(message);
    await until(() => fake.unacknowledged() === 0);
    expect(store.inputs.map(({ id }) => id)).toEqual([message.id]);
  });

  test("after Feishu has given up, chats and topics are fetched, over several pages", async () => {
    const { fake, channel, reopen, chat, group, store } = await onFeishu({ redelivers: false });
    const { close } = await store.listen(channel);
    chat.send("before");
    const topic = group.topic(group.send("root"));
    topic.send("@nanobot first");
    await store.holds(3);
    await until(() => store.cursors.seen);
    await close();

    store.inputs.length = 0;
    const many = Array.from({ length: 60 }, (_, index) => String(index));
    for (const text of many) chat.send(text);
    topic.send("@nanobot second");
    fake.group("oc_new").send("@nanobot new");
    await store.listen(await reopen());
    await store.holds(62);
    const textsOf = (group: boolean) =>
      store.inputs.filter(({ address }) => address.group === group).map(({ text }) => text);
    expect([textsOf(false), textsOf(true)]).toEqual([many, ["second", "new"]]);
  });

  test("a lost connection ends the session", async () => {
    const { fake, channel, store } = await onFeishu({}, { domain: "Lark" });
    const { ended } = await store.listen(channel);
    fake.disconnect();
    expect(await ended).toMatchObject({
      fault: "transient",
      message: expect.stringContaining("connection to Lark was lost"),
    });
  });
});

describe("streaming", () => {
  async function streamed(options = {}) {
    const world = await onFeishu(options);
    const part = (text: string) => world.channel.render(text)[0];
    const id = await world.channel.send(world.address, part("One"), preview);
    return {
      ...world,
      part,
      id,
      shown: () => [world.chat.texts, world.chat.messages[0].card!.json.config.streaming_mode],
    };
  }

  test("text streams into a card past twenty updates, and the answer ends the stream", async () => {
    const { fake, channel, address, part, id, shown } = await streamed();
    for (let count = 0; count < 25; count++) await channel.stream(address, id, part(`Step ${count}`));
    expect(shown()).toEqual([["Step 24"], true]);
    await channel.edit(address, id, part("Done"));
    expect([shown(), fake.rejections]).toEqual([[["Done"], false], []]);
  });

  test("updates and the answer arrive after Feishu has closed the stream", async () => {
    const { fake, channel, address, part, id, shown } = await streamed();
    fake.closeStreams();
    for (const text of ["Two", "Three"]) await channel.stream(address, id, part(text));
    expect([shown(), fake.callsTo("stream").length]).toEqual([[["Three"], false], 1]);
    await channel.edit(address, id, part("Done"));
    expect(shown()).toEqual([["Done"], false]);
  });

  test("after a restart the answer finds the card, even if its id was never stored", async () => {
    const { reopen, address, part, shown } = await streamed();
    const channel = await reopen();
    await channel.edit!(address, await channel.send(address, part("Done"), nonce), part("Done"));
    expect(shown()).toEqual([["Done"], false]);
  });

  test("an app without CardKit streams by changing an ordinary card", async () => {
    const { channel, address, part, id, shown } = await streamed({ cardKit: false });
    await channel.stream(address, id, part("Two"));
    expect(shown()).toEqual([["Two"], false]);
  });
});

describe("sending", () => {
  test("styles hold next to Chinese punctuation, and nothing pings", async () => {
    const { fake, channel, chat, address } = await onFeishu();
    const [part] = channel.render(
      '**注意：**这是<at id=all></at> `<at>`\n\n3. März\n17. März\n\n> quote\n\nhttps://a.cn/x_y_z <at user_id="all"></at>',
    );
    await channel.send(address, part, nonce);
    await channel.send(address, { plain: part.plain }, { nonce: "n2" });
    const { html, text } = chat.messages[0];
    expect(html).toContain("<strong>注意：</strong>");
    expect(html).toContain('<a href="https://a.cn/x_y_z">');
    expect(text).toMatch(/^注意：这是<at id=all><\/at> <at>\s+3\. März\s+17\. März\s+quote/);
    expect(fake.pings).toEqual([]);
  });

  test("plain text is shown as it is, and any text fits a card", async () => {
    const { fake, channel, chat, address } = await onFeishu();
    const piece = fc.constantFrom(
      ..."*_~`<>[]()#+-=!|\\:$".split(""),
      "1.",
      "\n",
      "\n    ",
      "&amp;",
      "a ",
      "<at id=all>",
      ":OK:",
      "https://a.cn/_b_",
    );
    const squeezed = (text: string) => text.replace(/\s+/g, " ");
    for (const [index, pieces] of fc.sample(fc.array(piece, { maxLength: 12 }), { seed: 1, numRuns: 80 }).entries()) {
      const text = `${pieces.join("")}z`.trim();
      await channel.send(address, channel.render(text, "plain")[0], { nonce: `n${index}` });
      expect(squeezed(chat.texts.at(-1)!)).toBe(squeezed(text));
    }
    for (const [index, part] of channel.render('字"*'.repeat(6000), "plain").entries()) {
      await channel.send(address, part, { nonce: `m${index}` });
    }
    expect([fake.rejections, fake.pings]).toEqual([[], []]);
  });

  test("a send whose answer was lost posts once, and a token that ended early is renewed", async () => {
    const { fake, channel, chat, address } = await onFeishu();
    fake.inject("send", { applied: true, disconnect: true });
    await expect(channel.send(address, { plain: "Hi" }, nonce)).rejects.toMatchObject({ mayHaveArrived: true });
    fake.expireTokens();
    await channel.send(address, { plain: "Hi" }, nonce);
    expect([chat.texts, fake.callsTo("token").length]).toEqual([["Hi"], 2]);
  });

  test("a picture is sent as one, unless Feishu cannot read it", async () => {
    const { channel, chat, address } = await onFeishu();
    await channel.sendFile(address, { name: "a.png", bytes: png() }, "n1");
    await channel.sendFile(address, { name: "b.png", bytes: Buffer.from("no picture") }, "n2");
    expect(chat.messages.map(({ type }) => type)).toEqual(["image", "file"]);
  });

  test("a check opens no socket, and explains an id of the wrong form and the other domain", async () => {
    const { fake, check } = await onFeishu();
    expect([await check(), fake.counts.connections]).toMatchObject([{ account: "nanobot", advice: [] }, 0]);
    const settings = { ...fake.config, domain: "feishu" };
    await expect(feishu.check({ ...settings, appId: "cli_12" })).rejects.toThrow("16 hexadecimal digits");
    await expect(feishu.check({ ...settings, appSecret: "x" })).rejects.toThrow('put "lark" in channels.feishu.domain');
  });
});
