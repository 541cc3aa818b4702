// What an owner does on Slack, Feishu and email, on the built bin: commands, keys, questions and imported chats.
import { readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Dovecot, startDovecot } from "../fakes/dovecot.ts";
import { ALICE, startEmail } from "../fakes/email.ts";
import { startFeishu } from "../fakes/feishu.ts";
import { call } from "../fakes/script.ts";
import { startSlack } from "../fakes/slack.ts";
import { until } from "../fakes/until.ts";
import { assistant, session, user } from "../manage/import/python-home.ts";
import { closing, terminalWorld } from "./world.ts";

let dovecot: Dovecot;
beforeAll(async () => void (dovecot = await startDovecot()));
afterAll(() => dovecot.close());

async function platforms() {
  const [slack, feishu, email] = [
    closing(await startSlack()),
    closing(await startFeishu()),
    closing(await startEmail(dovecot)),
  ];
  const channels = { slack: slack.config, feishu: feishu.config, email: { ...email.config, ownerRights: true } };
  const world = await terminalWorld({ config: { channels } });
  async function gateway() {
    const running = await world.gateway();
    await running.until(() => slack.online && feishu.online && email.online);
    return running;
  }
  return { ...world, slack, feishu, email, gateway };
}

test("a key reaches only the config, however it is sent and quoted", async () => {
  const { model, home, gateway, slack, feishu, email } = await platforms();
  home.skill("shop", "---\ndescription: Shops.\n---\nGo.");
  const running = await gateway();
  const key = (name: string) => `tvly-8fQ2xK9mZp4L-${name}`;
  const [inSlack, inFeishu, byMail] = [slack.direct(), feishu.direct(), email.thread(ALICE, "A key")];

  expect(await inSlack.command(`secret shop A_KEY ${key("a")}`)).toBe("/secret");
  await inSlack.sees("Saved for shop, A_KEY");
  expect(await inSlack.command("")).toBe("/help");
  await inSlack.sees("!new");
  expect(inSlack.texts).toHaveLength(2);

  inFeishu.send(`/secret shop B_KEY ${key("b")}`);
  byMail.send(`Hi,\n\n/secret shop C_KEY\n${key("c")}\nAlice`);
  const inSubject = email.thread(ALICE, `/secret shop D_KEY ${key("d")}`);
  inSubject.send("");
  await Promise.all([inFeishu, byMail, inSubject].map((chat) => chat.sees("Saved for shop")));
  await Promise.all([
    inFeishu.sees("delete it yourself"),
    byMail.sees("your own copy"),
    inSubject.sees("your own copy"),
  ]);
  expect([email.mailbox.holds("A key"), email.mailbox.holds(key("d"))]).toEqual([false, false]);

  // These keys are not saved, so nothing else would mask them.
  const mistyped = `secret shopp E_KEY ${key("e")}`;
  const [onSlack, onFeishu] = [inSlack.send(`!${mistyped}`), inFeishu.send(`/${mistyped}`)];
  await Promise.all([inSlack.sees("Did you mean"), inSlack.sees("delete it yourself"), inFeishu.sees("Did you mean")]);
  model.respond(() => "Seen.");
  inSlack.send("Why not?", { replyTo: onSlack });
  inFeishu.send("Why not?", { replyTo: onFeishu });
  const reply = email.thread();
  reply.send(`Why not?\n\nAlice wrote:\n> Hi\n> /${mistyped}`, { subject: `Re: /${mistyped}` });
  await Promise.all([inSlack, inFeishu, reply].map((chat) => chat.sees("Seen.")));
  await reply.sees("your own copy");
  expect(email.mailbox.holds(key("e"))).toBe(false);

  const saved = Object.fromEntries(["a", "b", "c", "d"].map((name) => [`${name.toUpperCase()}_KEY`, key(name)]));
  expect(JSON.parse(home.read(".nanobot/config.json")).skills.entries.shop.env).toEqual(saved);
  const shown = [model.requests.map(({ text }) => text), email.sent, inSlack.texts, inFeishu.texts, running.stderr];
  expect(JSON.stringify(shown)).not.toContain(key(""));
  const files = readdirSync(home.path(".nanobot"), { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && readFileSync(`${entry.parentPath}/${entry.name}`).includes(key("")),
  );
  expect(files.map(({ name }) => name)).toEqual(["config.json"]);
});

test("imported chats go on, and a question takes each of its three answers", async () => {
  const { model, home, gateway, slack, feishu, email } = await platforms();
  const [inSlack, inFeishu, byMail] = [slack.direct(), feishu.direct(), email.thread(ALICE, "Files")];
  for (const key of [`slack:${inSlack.id}`, `feishu:${inFeishu.user.id}`, `email:${ALICE.id}`]) {
    session(home, key, [user(`Said before on ${key}`), assistant("Noted")]);
  }
  expect((await home.run(["import"])).stdout.match(/2 messages/g)).toHaveLength(3);
  await gateway();

  for (const [name, chat] of Object.entries({ slack: inSlack, feishu: inFeishu, email: byMail })) {
    for (const [word, label] of Object.entries({ no: "No", yes: "Once", always: "Always" })) {
      const path = home.write(`${name}/${word}/note.txt`, "Tea");
      model.reply(
        call("request_access", { path: home.path(name, word), why: "To read" }),
        call("read_file", { path }),
        ({ lastToolResults: [{ text }] }) => `${word}: ${text.includes("Tea") ? "read" : "closed"}.`,
      );
      chat.send(`Read the note for ${word}`);
      const { text } = await chat.sees(new RegExp(`May I read[^]*${name}/${word}`));
      if ("press" in chat && word !== "yes") void chat.press(label);
      else chat.send(`${word} ${/Q\d{4}/.exec(text)![0]}`);
      await chat.sees(`${word}: ${word === "no" ? "closed" : "read"}.`);
    }
    // A new thread of mail is a new conversation.
    expect(model.requests.at(-1)!.text.includes(`Said before on ${name}`)).toBe(name !== "email");
  }
  await until(() => inSlack.room.ephemeral.length === 2);
  expect(JSON.parse(home.read(".nanobot/config.json")).tools.exec.sandboxRoBinds).toEqual(
    ["slack", "feishu", "email"].map((name) => home.path(name, "always")),
  );
  expect([slack.rejections, feishu.rejections, email.rejections, model.rejections]).toEqual([[], [], [], []]);
});
