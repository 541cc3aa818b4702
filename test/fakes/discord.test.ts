import { once } from "node:events";
import { Client, GatewayIntentBits as Intent, Partials } from "discord.js";
import { expect, onTestFinished, test } from "vitest";
import { ALICE, startDiscord } from "./discord.ts";

async function setUp(options?) {
  const discord = await startDiscord(options);
  const client = new Client({
    intents: [Intent.Guilds, Intent.GuildMessages, Intent.DirectMessages, Intent.MessageContent],
    partials: [Partials.Channel],
    rest: { api: discord.apiRoot },
  });
  onTestFinished(async () => {
    await client.destroy();
    await discord.close();
  });
  const login = () => Promise.all([once(client, "clientReady"), client.login(discord.token)]);
  const next = async (event = "messageCreate") => (await once(client, event))[0];
  return { discord, client, login, next };
}

test("a direct message is answered within Discord's limits", async () => {
  const { discord, client, login, next } = await setUp();
  const chat = discord.direct();
  await login();
  chat.document("notes.txt", "Buy milk", { caption: "hi" });
  const { channel, content, attachments } = await next();
  expect([content, await (await fetch(attachments.first().url)).text()]).toEqual(["hi", "Buy milk"]);
  await channel.sendTyping();
  const send = () =>
    channel.send({ content: "@everyone", nonce: "n1", enforceNonce: true, allowedMentions: { parse: [] } });
  await send();
  const sent = await send();
  expect(chat.messages).toMatchObject([{ text: "@everyone", pings: [] }]);
  await sent.edit("@everyone!");
  expect(chat.messages).toMatchObject([{ pings: ["everyone"] }]);
  await sent.delete();
  await expect(channel.send("x".repeat(2001))).rejects.toMatchObject({ code: 50035 });
  discord.inject("createMessage", { retryAfter: 0.01 });
  await client.users.send(ALICE.id, { files: [{ name: "a.txt", attachment: Buffer.from("A") }] });
  expect(chat.messages).toMatchObject([{ files: [{ name: "a.txt", data: Buffer.from("A") }] }]);
  expect(chat.typing).toBe(1);
});

test("a resume replays what was missed; what came before the login is only in the history", async () => {
  const { discord, client, login, next } = await setUp();
  const thread = discord.channel().thread("Plans");
  const [first] = ["one", "two", "three"].map((text) => thread.send(text));
  await login();
  const missed = await (await client.channels.fetch(thread.id)).messages.fetch({ after: first.id });
  expect(missed.map(({ content }) => content)).toEqual(["three", "two"]);
  discord.disconnect(4000);
  thread.send(`${discord.roleMention} four`);
  const { mentions, guild } = await next();
  expect(mentions.roles.first()).toBe(guild.members.me.roles.botRole);
  expect(discord.counts).toMatchObject({ identifies: 1, resumes: 1 });
});

test("replies and forwards carry the other message", async () => {
  const { discord, login, next } = await setUp();
  await login();
  const chat = discord.channel("random");
  const first = chat.forward("Old news");
  expect((await next()).messageSnapshots.first().content).toBe("Old news");
  chat.send("See above", { replyTo: first });
  expect((await (await next()).fetchReference()).id).toBe(first.id);
});

test("slash commands and buttons get one callback each", async () => {
  const { discord, client, login, next } = await setUp();
  await login();
  const { commands } = client.application;
  await expect(commands.set([{ name: "Bad Name", description: "x" }])).rejects.toMatchObject({ code: 50035 });
  await commands.set([{ name: "skill", description: "x", options: [{ name: "args", description: "x", type: 3 }] }]);
  const chat = discord.channel();
  chat.command("skill", "list");
  const command = await next("interactionCreate");
  await command.deferReply();
  const components = [{ type: 1, components: [{ type: 2, style: 1, label: "Allow", custom_id: "yes" }] }];
  await command.editReply({ content: command.options.getString("args"), components });
  expect(chat.texts).toEqual(["list"]);
  chat.press("Allow");
  const press = await next("interactionCreate");
  await press.update({ content: press.customId, components: [] });
  await press.followUp("Done");
  expect(chat.texts).toEqual(["yes", "Done"]);
  const again = client.rest.post(`/interactions/${press.id}/${press.token}/callback`, { body: { type: 6 } });
  await expect(again).rejects.toMatchObject({ code: 40060 });
});

test("a missing intent and a wrong token fail the login", async () => {
  const { discord, client } = await setUp({ messageContent: false });
  await expect(client.login(discord.token)).rejects.toThrow("Used disallowed intents");
  await expect((await setUp()).client.login("wrong")).rejects.toThrow("invalid token");
});
