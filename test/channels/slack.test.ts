import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { slack } from "../../src/channels/slack/definition.ts";
import { BOB } from "../fakes/slack.ts";
import { until } from "../fakes/until.ts";
import { onSlack } from "./harness.ts";

const forever = new AbortController().signal;
const nonce = { nonce: "n1" };

describe("receiving", () => {
  test("a mention comes once, in plain words, and opens a thread in which no further mention is needed", async () => {
    const { fake, channel, group, store } = await onSlack();
    await store.listen(channel);
    fake.direct(BOB);
    const root = group.send(
      `${fake.mention} ask <@${BOB.id}> in <#C1|ops>: a &lt; b &amp;amp; <http://x.org|x.org> <https://y.org/?a=1&amp;b|Y>`,
    );
    const thread = group.thread(root);
    thread.send("And then?");
    thread.send(`<@${BOB.id}> what do you think?`);
    await store.holds(3);
    await until(() => fake.unacknowledged() === 0);
    const address = { chat: group.id, thread: root.ts, group: true };
    expect(store.inputs).toMatchObject([
      { text: "ask @bob in #ops: a < b &amp; x.org Y (https://y.org/?a=1&b)", address, addressed: true },
      { text: "And then?", address, addressed: true },
      { address, addressed: false },
    ]);
  });

  test("in other people's thread it needs a mention, and is told what it has not seen", async () => {
    const { fake, channel, group, store } = await onSlack();
    await store.listen(channel);
    const thread = group.thread(group.as(BOB).send("The build is red"));
    thread.as(BOB).document("log.txt", "Error");
    thread.send("Since noon");
    thread.as(BOB).send("Here", { files: [{ name: "new.txt", data: Buffer.from("Error") }] });
    thread.send(`${fake.mention} why?`);
    expect(await store.receives("why?")).toMatchObject({
      quoted: { text: "bob: The build is red\nalice: Since noon\nbob: Here" },
      attachments: [{ name: "new.txt" }],
    });
    await channel.send(store.inputs.at(-1)!.address, { plain: "A typo" }, nonce);
    thread.as(BOB).send("No, the disk");
    thread.send(`${fake.mention} sure?`);
    expect((await store.receives("sure?")).quoted).toEqual({ from: "bob", text: "No, the disk" });
    expect(store.inputs.filter(({ addressed }) => addressed)).toHaveLength(2);
  });

  test("a message that is read again after it could not be stored quotes no more than before", async () => {
    const { fake, channel, group, store } = await onSlack();
    const { ended } = await store.listen(channel);
    const thread = group.thread(group.send("root"));
    thread.send(`${fake.mention} one`);
    store.refuses = "two";
    thread.send(`${fake.mention} two`);
    await ended;
    store.refuses = undefined;
    await store.listen(channel);
    expect((await store.receives("two")).quoted).toBeUndefined();
  });

  test("a stranger's mention does not make a thread the bot's", async () => {
    const { fake, channel, group, store } = await onSlack();
    store.strangers.push(BOB.id);
    await store.listen(channel);
    group.thread(group.as(BOB).send(`${fake.mention} hello`)).send("It is mine, Bob");
    expect((await store.receives("It is mine, Bob")).addressed).toBe(false);
  });

  test("an event is not acknowledged until it is stored", async () => {
    const { fake, channel, chat, store } = await onSlack();
    store.refuses = "Hi";
    const { ended } = await store.listen(channel);
    chat.send("Hi");
    await ended;
    await until(() => !fake.online);
    expect(fake.unacknowledged()).toBe(1);
  });

  test("an edit is passed on, and a link's preview or a notice is not", async () => {
    const { channel, chat, store } = await onSlack();
    await store.listen(channel);
    const message = chat.send("At 5");
    const { id } = await store.receives("At 5");
    chat.edit(message);
    chat.send("joined", { extra: { subtype: "channel_join" } });
    chat.send("Beep", { extra: { bot_id: "B1" } });
    chat.edit(message, "At 6");
    expect(await store.receives("At 6")).toMatchObject({ edits: id });
    expect(store.texts()).toEqual(["At 5", "At 6"]);
  });

  test("commands come in by !, after a space, and through /nanobot", async () => {
    const { fake, channel, chat, group, store } = await onSlack();
    await store.listen(channel);
    for (const text of ["!stop", " /new", "!important thing"]) chat.send(text);
    await store.holds(3);
    expect(await group.command("model &lt;fast&gt;")).toBe("/model");
    const elsewhere = fake.channel("C0ELSE0001");
    elsewhere.room.hasBot = false;
    expect(await elsewhere.command("")).toContain("direct chat");
    fake.inject("conversations.info", { status: 503 });
    expect(await group.command("new")).toContain("could not take");
    expect(store.texts()).toEqual(["/stop", "/new", "!important thing", "/model <fast>", "/help"]);
    expect(store.inputs.slice(3).map(({ address }) => address.chat)).toEqual([group.id, chat.id]);
  });

  test("Python nanobot's settings say where it answers", async () => {
    const settings = {
      groupPolicy: "allowlist",
      groupAllowFrom: ["C0GENERAL1"],
      replyInThread: false,
      dm: { enabled: false },
    };
    const { fake, channel, chat, group, store } = await onSlack({}, settings);
    await store.listen(channel);
    chat.send("direct");
    fake.channel("C0OTHER001").send(`${fake.mention} other`);
    group.send("listed");
    await until(() => store.inputs.length > 0 && fake.unacknowledged() === 0);
    expect(store.inputs).toMatchObject([{ text: "listed", addressed: true }]);
    expect(store.inputs[0].address.thread).toBeUndefined();
  });
});

describe("staying connected", () => {
  test("after Slack has given up, chats, threads old and new, and edits are fetched", async () => {
    const { fake, channel, reopen, chat, group, store } = await onSlack({ redelivers: false, pageSize: 2 });
    const { close } = await store.listen(channel);
    const old = group.thread(group.send(`${fake.mention} old`));
    for (const text of ["a", "b", "c", "d"]) group.send(text);
    const edited = chat.send("At 5");
    await store.holds(6);
    await until(() => store.cursors.seen);
    await close();

    store.inputs.length = 0;
    old.send("reply");
    group.thread(group.send("root")).send(`${fake.mention} inside`);
    chat.edit(edited, "At 6");
    for (const text of ["1", "2", "3"]) fake.direct(BOB).send(text);
    await store.listen(await reopen());
    await store.holds(7);
    const textsIn = ({ id }: { id: string }) =>
      store.inputs.filter(({ address }) => address.chat === id).map(({ text }) => text);
    expect([group, chat, fake.direct(BOB)].map(textsIn)).toEqual([
      ["reply", "root", "inside"],
      ["At 6"],
      ["1", "2", "3"],
    ]);
  });

  test("the first start answers only direct messages that have no answer", async () => {
    const { fake, reopen, chat, group, store } = await onSlack({ redelivers: false });
    chat.send("answered");
    const { ts } = fake.postAsBot(chat, "Done");
    chat.send("waiting");
    group.send(`${fake.mention} long ago`);
    while (Date.now() < Number(ts) * 1000 + 5);
    await store.listen(await reopen());
    await until(() => store.cursors.seen);
    expect(store.texts()).toEqual(["waiting"]);
  });

  test("an app with few scopes still talks, and the check names what it lacks", async () => {
    const { channel, check, chat, store } = await onSlack({ scopes: ["chat:write"] });
    await store.listen(channel);
    chat.send("Hi");
    expect((await store.receives("Hi")).sender).toEqual({ id: chat.user.id, name: chat.user.id });
    await until(() => store.cursors.seen);
    expect((await check()).advice).toEqual([expect.stringMatching(/lacks app_mentions:read, .*files:read/)]);
    await expect(
      channel.sendFile(store.inputs[0].address, { name: "a", bytes: Buffer.from("a") }, "n"),
    ).rejects.toThrow("add the scope files:write");
  });

  test("a routine change of socket is no fault, and a lost one is", async () => {
    const { fake, channel, chat, store } = await onSlack();
    const { ended } = await store.listen(channel);
    fake.dismiss("refresh_requested");
    await until(() => fake.counts.connections === 2);
    chat.send("Hi");
    await store.receives("Hi");
    fake.disconnect();
    expect(await ended).toMatchObject({ fault: "transient", message: expect.stringContaining("was lost") });
  });

  test("a change of socket that fails, and Socket Mode turned off, end the session with their cause", async () => {
    const { fake, channel, store } = await onSlack();
    let { ended } = await store.listen(channel);
    fake.inject("apps.connections.open", { status: 503 });
    fake.dismiss("warning");
    expect(await ended).toMatchObject({ message: "Slack has a fault of its own (HTTP 503)." });
    ({ ended } = await store.listen(channel));
    fake.dismiss("link_disabled");
    expect(await ended).toMatchObject({ fault: "setup", message: expect.stringContaining("Socket Mode is off") });
  });

  test("a check opens no socket, and names the token that is wrong", async () => {
    const { fake, check } = await onSlack();
    expect([await check(), fake.counts.connections]).toMatchObject([{ account: "@nanobot" }, 0]);
    const { appToken, botToken } = fake.config;
    await expect(slack.check({ ...fake.config, appToken: botToken })).rejects.toThrow("channels.slack.appToken");
    await expect(slack.check({ ...fake.config, botToken: appToken })).rejects.toThrow("channels.slack.botToken");
  });
});

describe("sending", () => {
  test("styles, links, quotes and code become rich text, and nothing pings or unfurls", async () => {
    const { fake, channel, chat, address } = await onSlack();
    const [part] = channel.render(
      "# Hi <!channel>\n\n**<@U0BOB00001>** [docs](https://a.org/x) https://b.org/a_b\n\n> 2*3\n\n```\n<!here> && x\n```",
    );
    await channel.edit(address, await channel.send(address, part, nonce), part);
    expect(chat.messages[0].blocks![0].elements).toEqual([
      {
        type: "rich_text_section",
        elements: [
          { type: "text", text: "Hi <!channel>", style: { bold: true } },
          { type: "text", text: "\n\n" },
          { type: "text", text: "<@U0BOB00001>", style: { bold: true } },
          { type: "text", text: " " },
          { type: "link", text: "docs", url: "https://a.org/x" },
          { type: "text", text: " " },
          { type: "link", text: "https://b.org/a_b", url: "https://b.org/a_b" },
        ],
      },
      { type: "rich_text_quote", elements: [{ type: "text", text: "2*3" }] },
      { type: "rich_text_preformatted", elements: [{ type: "text", text: "<!here> && x" }] },
    ]);
    expect([fake.pings, fake.unfurls]).toEqual([[], []]);
  });

  test("any text is taken, also as an edit, and plain text is shown as it is", async () => {
    const { fake, channel, chat, address } = await onSlack();
    const id = await channel.send(address, { plain: "…" }, nonce);
    const piece = fc.constantFrom(
      "**",
      "`",
      "```\n",
      "\n",
      "\n\n",
      "> ",
      "- ",
      "# ",
      "<!here>",
      "&",
      "字".repeat(900),
      "a ",
      "https://a.org/(b)",
      "[x](",
      "😀",
    );
    for (const pieces of fc.sample(fc.array(piece, { maxLength: 14 }), { seed: 1, numRuns: 40 })) {
      const text = `a${pieces.join("")}z`;
      for (const part of channel.render(text)) await channel.edit(address, id, part);
      const [only, more] = channel.render(text, "plain");
      await channel.edit(address, id, only);
      expect(chat.texts).toEqual([more ? only.plain : text]);
    }
    expect([fake.rejections, fake.pings]).toEqual([[], []]);
  });

  test("a notice spells commands as they can be typed here, except in code", async () => {
    const { channel } = await onSlack();
    const [{ plain }] = channel.render(
      "Send /help or `/pairing approve X`, not /tmp or /new/file.\n```\ncat /status\n```",
      "notice",
    );
    expect(plain).toBe("Send !help or !pairing approve X, not /tmp or /new/file.\ncat /status");
  });

  test("a send whose answer was lost is found again, in a chat and in a thread", async () => {
    const { fake, channel, chat, address } = await onSlack({ pageSize: 2 });
    const since = Date.now() - 1;
    for (const place of [address, { ...address, thread: chat.send("root").ts }]) {
      fake.inject("chat.postMessage", { applied: true, disconnect: true });
      await expect(channel.send(place, { plain: "Hi" }, nonce)).rejects.toMatchObject({ mayHaveArrived: true });
      const { ts } = chat.messages.at(-1)!;
      for (const text of ["a", "b", "c"]) chat.send(text);
      expect([await channel.findSent(place, "n1", since), await channel.findSent(place, "n2", since)]).toEqual([
        ts,
        undefined,
      ]);
    }
  });

  test("the token is not sent to the address of a file that another service keeps", async () => {
    const [{ channel, chat, store }, other] = [await onSlack(), await onSlack()];
    await store.listen(channel);
    chat.send("", { files: [{ name: "plan", data: Buffer.from("x"), url: `${other.fake.url}/download/1` }] });
    const [{ attachments }] = await store.holds(1);
    await expect(channel.download(attachments[0], forever)).rejects.toThrow("another service");
    expect(other.fake.calls).toEqual([]);
  });
});

test("a key is asked for with the command that Slack lets through and keeps no message of", async () => {
  const { channel } = await onSlack();
  const text = "Send `/secret shop KEY VALUE`, or open /status.";
  expect((["markdown", "notice", "plain"] as const).map((format) => channel.render(text, format)[0].plain)).toEqual([
    "Send /nanobot secret shop KEY VALUE, or open /status.",
    "Send /nanobot secret shop KEY VALUE, or open !status.",
    text,
  ]);
});
