import { expect, onTestFinished, test, vi } from "vitest";
import { checkDiscord, openDiscord } from "../../src/channels/discord/discord.ts";
import { silentLogger } from "../../src/lib/log.ts";
import { BOB, FLAGS } from "../fakes/discord.ts";
import { changed, until } from "../fakes/until.ts";
import { onDiscord } from "./harness.ts";

async function listening(...options: Parameters<typeof onDiscord>) {
  const scene = await onDiscord(...options);
  return { ...scene, ...(await scene.store.listen(scene.channel)) };
}

/** The bot has had a message in a direct chat, and is now away. */
async function away() {
  const scene = await listening();
  scene.chat.send("Before");
  await scene.store.receives("Before");
  await scene.close();
  await until(() => !scene.fake.online);
  return scene;
}

test("the bot's own role counts as a mention, other people get their names, and bots are passed over", async () => {
  const { fake, group, store } = await listening();
  group.as({ id: "800000000000000009", username: "other", bot: true }).send(`${fake.mention} ping`);
  group.send("pinned a message", { extra: { type: 6 } });
  group.send(`${fake.roleMention} ask <@${BOB.id}> today`);
  group.send("@everyone hello");
  expect(await store.holds(2)).toMatchObject([{ text: "ask @bob today", addressed: true }, { addressed: false }]);
});

test("a forward brings its text", async () => {
  const { chat, store } = await listening();
  chat.forward("The plan");
  expect(await store.receives("The plan")).toMatchObject({ forwardedFrom: "someone" });
});

test("allowChannels admits a channel, its threads and direct messages", async () => {
  const { fake, settings, chat, group, store } = await onDiscord();
  const other = fake.channel("other");
  await store.listen(openDiscord({ ...settings, allowChannels: [group.id] }, silentLogger));
  const thread = group.thread("plans");
  for (const place of [other, other.thread("aside"), group, thread, chat]) place.send("Hello");
  expect((await store.holds(3)).map(({ address }) => address.chat)).toEqual([group.id, thread.id, chat.id]);
});

test("no send or edit pings anyone or unfolds a link, and a repeated send posts once", async () => {
  const { fake, channel, group } = await onDiscord();
  const address = { channel: "discord", chat: group.id, group: true } as const;
  const [part] = channel.render(`@everyone ${fake.roleMention} <@${BOB.id}> https://a.test/`);
  fake.inject("createMessage", { applied: true, disconnect: true });
  await expect(channel.send(address, part!, { nonce: "n1" })).rejects.toMatchObject({ fault: "transient" });
  await channel.edit(address, await channel.send(address, part!, { nonce: "n1" }), part!);
  expect(group.messages).toMatchObject([{ pings: [], flags: FLAGS.suppressEmbeds, edits: 1 }]);
});

test("calls go on after the clock was a year ahead", async () => {
  const { channel, chat, address } = await onDiscord();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 365 * 86_400_000 });
  onTestFinished(() => void vi.useRealTimers());
  await channel.typing(address);
  vi.useRealTimers();
  // The client allows 50 calls until the second that it has noted is over.
  for (let call = 0; call < 50; call++) await channel.typing(address);
  expect(chat.typing).toBe(51);
});

test("a slash command is acknowledged at once, to its author alone", async () => {
  const { fake, channel, group, store } = await listening();
  await channel.setMenu([{ name: "daily-brief", description: "The day ahead" }]);
  const interaction = group.command("daily-brief", "for Monday");
  expect(await store.receives("/daily-brief for Monday")).toMatchObject({
    addressed: true,
    address: { chat: group.id, group: true },
  });
  const echo = await until(() => interaction.message);
  expect(echo.flags & (FLAGS.ephemeral | FLAGS.loading)).toBe(FLAGS.ephemeral);
  expect(fake.rejections).toEqual([]);
});

test("what was written while the bot was away arrives in order, ahead of what is new", async () => {
  const { fake, channel, chat, store } = await away();
  const missed = Array.from({ length: 230 }, (_, n) => chat.send(`Missed ${n}`).text);
  const lift = fake.inject("getMessages", { hang: true });
  await store.listen(channel);
  await until(() => fake.callsTo("getMessages").length);
  chat.send("New");
  fake.direct(BOB).send("Not held up");
  await store.receives("Not held up");
  lift();
  await store.receives("New");
  chat.send("Newer");
  await store.receives("Newer");
  expect(store.texts()).toEqual(["Before", "Not held up", ...missed, "New", "Newer"]);
});

test("a server's channel is caught up only once the bot has been spoken to there", async () => {
  const { fake, channel, group, store, close } = await listening();
  fake.channel("busy").send("Chatter");
  group.send(`${fake.mention} hello`);
  await store.receives("hello");
  await close();
  await until(() => !fake.online);
  group.send("More chatter");
  group.send(`${fake.roleMention} still there?`);
  await store.listen(channel);
  expect(await store.receives("still there?")).toMatchObject({ addressed: true, address: { group: true } });
  expect(await store.receives("More chatter")).toMatchObject({ addressed: false });
  expect(fake.callsTo("getMessages").map(({ params }) => params.channel)).toEqual([group.id]);
});

test("a chat's very first message is found again if it could not be stored", async () => {
  const { channel, chat, store, ended } = await listening();
  store.refuses = chat.send("First").text;
  await ended;
  store.refuses = undefined;
  await store.listen(channel);
  expect(await store.holds(1)).toMatchObject([{ text: "First" }]);
});

test("catching up waits out a rate limit, and forgets a chat that is gone", async () => {
  const { fake, channel, chat, store } = await away();
  store.cursors["after:800000000000000077"] = "9".repeat(19);
  chat.send("Missed");
  fake.inject("getMessages", { retryAfter: 0.05, when: (params) => params.channel === chat.id });
  await store.listen(channel);
  await store.receives("Missed");
  expect(store.cursors["after:800000000000000077"]).toBe("");
  expect(fake.counts.identifies).toBe(2);
});

test("a dropped connection resumes without a login", async () => {
  const { fake, chat, store } = await listening();
  chat.send("Before");
  await store.receives("Before");
  fake.disconnect();
  chat.send("Meanwhile");
  await store.receives("Meanwhile");
  expect(fake.counts).toMatchObject({ identifies: 1, resumes: 1 });
});

test("an answered heartbeat is a sign of life", async () => {
  const { fake, store } = await listening({ heartbeatMs: 1000 });
  await until(() => store.beats > 1);
  expect(fake.counts.heartbeats).toBeGreaterThan(0);
});

test("a connection whose heartbeats go unanswered is given up", async () => {
  const { ended } = await listening({ heartbeatMs: 100, heartbeatAcks: false });
  expect(await ended).toMatchObject({ fault: "transient" });
});

test("a rejected resume ends the listening, and the next one catches up", async () => {
  const { fake, channel, chat, store, ended } = await listening({ resumes: false });
  chat.send("Before");
  await store.receives("Before");
  fake.disconnect();
  chat.send("Meanwhile");
  expect(await ended).toMatchObject({ fault: "transient" });
  expect(fake.counts.identifies).toBe(1);
  await store.listen(channel);
  await store.receives("Meanwhile");
  expect(fake.counts.identifies).toBe(2);
});

test("a missing intent names the portal's switch, after one login", async () => {
  const { fake, settings, ended } = await listening({ messageContent: false });
  const fix = expect.stringContaining("turn on Message Content Intent");
  expect(await ended).toMatchObject({ fault: "setup", message: fix });
  expect((await checkDiscord(settings)).advice).toEqual([fix]);
  expect(fake.counts.identifies).toBe(1);
});

test("the day's last logins are spread out, and the very last is never used", async () => {
  const { fake, settings, store, ended } = await listening({ logins: 1 });
  expect(await ended).toMatchObject({ fault: "limited", retryAfterMs: 86_400_000 });

  fake.settings.logins = 100;
  const warnings: object[] = [];
  const log = { ...silentLogger, warn: (fields: object) => (warnings.push(fields), changed()) };
  void store.listen(openDiscord(settings, log));
  expect(await until(() => warnings[0])).toEqual({ remaining: 100, waitMs: 864_000 });
  expect(fake.counts.identifies).toBe(0);
});

test("the check gives an invitation with the permissions that the bot uses", async () => {
  const { fake, settings } = await onDiscord();
  expect(await checkDiscord(settings)).toEqual({
    account: "@nanobot",
    link: `https://discord.com/oauth2/authorize?client_id=${fake.bot.id}&scope=bot+applications.commands&permissions=274878008320`,
    advice: [],
  });
});
