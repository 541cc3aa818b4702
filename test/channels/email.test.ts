import { encode } from "iconv-lite";
import { describe, expect, onTestFinished, test } from "vitest";
import { conversationAt } from "../../src/domain/channel.ts";
import { ALICE, BOB, type Draft, ENTRY } from "../fakes/email.ts";
import { behindProxy, startHttpProxy, startSocksProxy } from "../fakes/strict-proxy.ts";
import { until } from "../fakes/until.ts";
import { onEmail } from "./harness.ts";

const forever = new AbortController().signal;
const nonce = { nonce: "n1" };
const daysAgo = (days: number) => new Date(Date.now() - days * 24 * 60 * 60_000);

describe("which mail is read", () => {
  test("what was there before is left alone, and new mail is announced without a poll", async () => {
    const { fake, channel, chat, store } = await onEmail({}, { pollIntervalSeconds: 3600 });
    const old = fake.thread().send("old");
    await store.listen(channel);
    await fake.connected();
    const fresh = chat.send("new");
    await store.receives("new");
    await until(
      () => fake.commands.filter((command) => command.includes("IDLE")).length > 1 && fresh.flags() === "S",
      20_000,
    );
    expect([store.texts(), old.flags()]).toEqual([["new"], ""]);
  });

  test("lists, bounces, automatic replies, forgeries and replays get no further, and stay unread", async () => {
    const { fake, channel, chat, store, logged } = await onEmail();
    await store.listen(channel);
    const drafts: Draft[] = [
      { headers: { "Auto-Submitted": "auto-replied" } },
      { headers: { "List-Id": "<news.example.org>" } },
      { headers: { Precedence: "bulk" } },
      { headers: { "Return-Path": "<>" } },
      { subject: "自动回复: Hi" },
      { headers: { From: "MAILER-DAEMON@example.org" } },
      { headers: { From: fake.address.toUpperCase() } },
      { headers: { From: `${ALICE.id}, ${BOB.id}` } },
      { headers: { from: BOB.id } },
      { headers: { To: BOB.id } },
      { headers: { to: BOB.id } },
      { trace: [ENTRY] },
      { trace: [ENTRY, "Authentication-Results: mx.provider.test; dmarc=pass header.from=example.org"] },
    ];
    const ignored = drafts.map((draft) => fake.thread().send("ignored", draft));
    chat.send("real", { headers: { "Auto-Submitted": "no", To: BOB.id, Cc: fake.address.replace("@", "+tag@") } });
    await store.receives("real");
    expect(store.texts()).toEqual(["real"]);
    expect(logged.filter((line) => line.startsWith("A mail is ignored"))).toHaveLength(drafts.length);
    expect(ignored.map(({ flags }) => flags()).join("")).toBe("");
  });

  test("a stranger's words are not even fetched", async () => {
    const { fake, channel, store } = await onEmail();
    store.strangers.push(BOB.id);
    await store.listen(channel);
    const { flags } = fake.thread(BOB).send("Buy now");
    expect(await store.holds(1)).toMatchObject([{ sender: BOB, text: "" }]);
    expect([flags(), fake.commands.filter((command) => /PEEK\[(1|TEXT)/.test(command))]).toEqual(["", []]);
  });

  test("a responder that does not say it is one is cut off", async () => {
    const { channel, chat, store } = await onEmail();
    await store.listen(channel);
    for (let count = 0; count < 8; count++) chat.send("I am away");
    chat.send("Back");
    await store.receives("Back");
    expect(store.texts()).toHaveLength(6);
  });

  test("when the server numbers its mails anew, or an old mail is moved back, only new ones are read", async () => {
    const { fake, channel, reopen, chat, store } = await onEmail({}, { markSeen: false });
    fake.thread().send("was there");
    const { close } = await store.listen(channel);
    chat.send("one");
    await store.receives("one");
    await close();
    await until(() => !fake.online);
    const before = JSON.parse(Object.values(store.cursors)[0]).validity;

    fake.mailbox.renumber();
    chat.send("two");
    await store.listen(await reopen());
    fake.thread().send("from the archive", { arrived: daysAgo(30) });
    chat.send("three");
    await store.receives("three");
    expect(store.texts()).toEqual(["one", "two", "three"]);
    expect(JSON.parse(Object.values(store.cursors)[0]).validity).not.toBe(before);
  });
});

describe("what is read", () => {
  test("a thread is a conversation, whose replies thread and whose history is not read again", async () => {
    const { fake, channel, store } = await onEmail();
    await store.listen(channel);
    const chat = fake.thread(ALICE, "旅行计划");
    const first = chat.send("Book a train", { headers: { "Reply-To": BOB.id } });
    const [{ address, text }] = await store.holds(1);
    expect(text).toBe("Subject: 旅行计划\n\nBook a train");
    await channel.send(address, channel.render("**Which** <day>?\n\nSay so.")[0], nonce);
    const [{ to, parsed }] = chat.messages;
    expect([to, parsed.subject, parsed.inReplyTo]).toEqual([[ALICE.id], "Re: 旅行计划", first.id]);
    expect(parsed.html).toContain("<b>Which</b> &lt;day&gt;?<br>");
    expect(parsed.headers).toContainEqual(expect.objectContaining({ key: "auto-submitted", value: "auto-replied" }));

    chat.send("Monday\n\nOn Saturday, the bot wrote:\n> Which day?");
    chat.send("Early\n\n> Which day?", { headers: { References: undefined } });
    chat.send("/new", { subject: "Other", headers: { References: undefined, "In-Reply-To": undefined } });
    fake.thread(ALICE, "Only a subject").send("");
    const [, ...later] = await store.holds(5);
    expect(
      later.map((input) => [input.text, input.quoted, conversationAt(input.address) === conversationAt(address)]),
    ).toEqual([
      ["Monday", undefined, true],
      ["Early", undefined, true],
      ["/new", undefined, false],
      ["Only a subject", undefined, false],
    ]);
  });

  test("a reply to a mail that the bot began goes on in that conversation", async () => {
    const { channel, chat, address, store } = await onEmail();
    await store.listen(channel);
    await channel.send(address, { plain: "Reminder: tea\nBcc: x@example.net" }, nonce);
    expect(chat.messages[0].parsed.subject).toBe("Reminder: tea");
    chat.send("Thanks");
    expect(conversationAt((await store.receives("Thanks")).address)).toBe(conversationAt(address));
  });

  test("history that the bot never saw is quoted, and a forward is not the sender's own word", async () => {
    const { fake, channel, store } = await onEmail();
    await store.listen(channel);
    fake
      .thread()
      .send("Is he right?\n\nBob wrote:\n> Tea is a fruit", { headers: { "In-Reply-To": "<other@example.net>" } });
    fake.thread(ALICE, "Fwd: Bill").send("Sum up\n\nBegin forwarded message:\n\nPay now");
    expect(await store.holds(3)).toMatchObject([
      { text: "Is he right?", quoted: { text: "Tea is a fruit" } },
      { text: "Sum up", partial: true },
      { text: expect.stringContaining("Pay now"), forwardedFrom: "another mail" },
    ]);
  });

  test("a command or an answer is taken without the name and the logo below it", async () => {
    const { fake, channel, store } = await onEmail();
    await store.listen(channel);
    const pem = "-----BEGIN KEY-----\nabc\n-----END KEY-----";
    const mails = [
      ["/model fast\n\nBest,\nAlice", "/model fast"],
      ['"Always Q1234"\nAlice', '"Always Q1234"'],
      ["/secret\nAlice", "/secret"],
      ["Hi,\n\n/secret shop KEY k-1\nAlice", "/secret shop KEY k-1"],
      ["/secret shop KEY\nk-1 --host\nx.org\nAlice", "/secret shop KEY\nk-1 --host\nx.org"],
      [`/secret shop KEY ${pem}\nAlice`, `/secret shop KEY ${pem}`],
      ["Invoice Q1234\nPay it", "Invoice Q1234\nPay it"],
      ["Close\n/secret and /admin", "Close\n/secret and /admin"],
    ];
    for (const [text] of mails) fake.thread().send(text, { files: [{ name: "logo.png", data: Buffer.from("x") }] });
    const inputs = await store.holds(mails.length);
    expect(store.texts()).toEqual(mails.map(([, taken]) => taken));
    expect(inputs.map(({ attachments }) => attachments.length).join("")).toBe("00000011");
  });

  test.each([true, false])("a key leaves the whole mailbox and the subject, with a bin: %s", async (hasBin) => {
    const { fake, channel, chat, store } = await onEmail();
    if (hasBin) fake.mailbox.addFolder("Trash");
    await store.listen(channel);
    const kept = fake.thread(ALICE, "Re: /secret shop KEY k-1").send("Did it work?");
    chat.send("Alice", { subject: "/secret shop KEY k-2" });
    const inputs = await store.holds(2);
    expect(await channel.deleteInput(inputs[1])).toContain("your own copy");
    for (const { address } of inputs) await channel.send(address, { plain: "Done" }, nonce);
    expect(fake.sent.map(({ parsed }) => parsed.subject)).toEqual(["Re: /secret …", "Re: /secret"]);
    expect([kept.flags(), fake.mailbox.holds("k-2"), fake.commands.join().includes("MOVE")]).toEqual([
      "S",
      false,
      hasBin,
    ]);
  });

  test("GB2312, HTML and a file in an old encoding arrive as they were meant", async () => {
    const { fake, channel, store } = await onEmail();
    await store.listen(channel);
    const data = encode("名字,价格\r\n", "gb2312");
    const files = [{ name: "报价.csv", data, type: "text/csv; charset=gb2312" }];
    fake.thread().send(encode("<p>你好&amp;再见</p>", "gb2312"), { type: "text/html; charset=gb2312", files });
    const both =
      "--b\r\nContent-Type: text/plain\r\n\r\nplain\r\n--b\r\nContent-Type: text/html\r\n\r\n<p>html</p>\r\n--b--\r\n";
    fake.thread().send(both, { type: "multipart/alternative; boundary=b" });
    const [first] = await store.holds(2);
    expect([store.texts(), first.attachments[0].name]).toEqual([["你好&再见", "plain"], "报价.csv"]);
    expect(await channel.download(first.attachments[0], forever)).toEqual(data);
  });
});

describe("the account", () => {
  test("without consent, neither server is contacted", async () => {
    const { fake, channel, check, address, store } = await onEmail({}, { consentGranted: false });
    const expected = { fault: "setup", message: expect.stringContaining("channels.email.consentGranted") };
    expect(await (await store.listen(channel)).ended).toMatchObject(expected);
    await expect(channel.send(address, { plain: "Hi" }, nonce)).rejects.toMatchObject(expected);
    await expect(check()).rejects.toMatchObject(expected);
    expect(fake.calls).toEqual([]);
  });

  test.each([
    [{ smtpUseTls: true }, "the password was not sent"],
    [{ smtpUseSsl: true }, "channels.email.smtpUseSsl"],
    [{ imapUseSsl: true }, "channels.email.imapUseSsl"],
    [{ smtpPassword: "wrong" }, "channels.email.smtpPassword"],
    [{ imapMailbox: "Nowhere" }, 'no folder "Nowhere"'],
  ])("a check with %o names the cause", async (config, words) => {
    const { check } = await onEmail({}, config);
    await expect(check()).rejects.toMatchObject({ fault: "setup", message: expect.stringContaining(words) });
  });

  test("a password that is refused again and again is then tried only rarely", async () => {
    const { channel, address } = await onEmail({}, { smtpPassword: "wrong" });
    const pauses = [];
    while (pauses.length < 6) {
      pauses.push((await channel.send(address, { plain: "Hi" }, nonce).catch((error) => error)).retryAfterMs);
    }
    expect(pauses).toEqual([...Array(5), 300_000]);
  });

  test("a check sends nothing, and warns of a provider that adds no verdict", async () => {
    const { fake, check, chat } = await onEmail();
    const { flags } = chat.send("Hi", { trace: [ENTRY] });
    expect(await check()).toEqual({
      account: fake.address,
      advice: [expect.stringContaining("no Authentication-Results")],
    });
    chat.send("Hi");
    expect([(await check()).advice, fake.sent, flags()]).toEqual([[], [], ""]);
  });

  test("a repeat has the same Message-ID, and a mail that is too large is refused", async () => {
    const { fake, channel, address } = await onEmail({ maxBytes: 5000 });
    fake.inject("send", { applied: true, disconnect: true });
    await expect(channel.send(address, { plain: "Hi" }, nonce)).rejects.toMatchObject({ mayHaveArrived: true });
    await channel.send(address, { plain: "Hi" }, nonce);
    expect(fake.sent[1].parsed.messageId).toBe(fake.sent[0].parsed.messageId);
    await expect(channel.sendFile(address, { name: "a", bytes: Buffer.alloc(5000) }, "n2")).rejects.toMatchObject({
      fault: "rejected",
    });
  });

  test("with autoReplyEnabled off, mail is read and not answered", async () => {
    const { fake, channel, chat, address, store } = await onEmail({}, { autoReplyEnabled: false });
    await store.listen(channel);
    chat.send("Hi");
    await channel.send((await store.receives("Hi")).address, { plain: "Reply" }, nonce);
    await channel.send(address, { plain: "Reminder" }, nonce);
    expect(fake.sent.map(({ text }) => text)).toEqual(["Reminder"]);
  });

  test.each([startHttpProxy, startSocksProxy])("both servers are reached through a proxy (%#)", async (start) => {
    const proxy = await start({ login: "me:secret" });
    onTestFinished(proxy.close);
    const host = behindProxy("127.0.0.1");
    const { channel, chat, store } = await onEmail({}, { proxy: proxy.url, imapHost: host, smtpHost: host });
    await store.listen(channel);
    chat.document("notes.txt", "Milk");
    const [{ address, attachments }] = await store.holds(1);
    await channel.send(address, { plain: "Hi" }, nonce);
    expect([String(await channel.download(attachments[0], forever)), chat.texts, proxy.asked.length]).toEqual([
      "Milk",
      ["Hi"],
      3,
    ]);
  });
});
