// Slack, Feishu and email on the built bin, from onboarding to a kill.
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Dovecot, startDovecot } from "../fakes/dovecot.ts";
import { ALICE, BOB, startEmail } from "../fakes/email.ts";
import { startFeishu } from "../fakes/feishu.ts";
import { call, hang, say } from "../fakes/script.ts";
import { BOB as SLACK_BOB, startSlack } from "../fakes/slack.ts";
import { startHttpProxy } from "../fakes/strict-proxy.ts";
import { makeCertificate, startTlsFront } from "../fakes/tls.ts";
import { until } from "../fakes/until.ts";
import { atTerminal, KEYS } from "./pty.ts";
import { closing, terminalWorld } from "./world.ts";

const CONFIG = ".nanobot/config.json";

let certificate: ReturnType<typeof makeCertificate>;
let dovecot: Dovecot;
beforeAll(async () => void (dovecot = await startDovecot((certificate = makeCertificate()).tls)));
afterAll(async () => (await dovecot.close(), certificate.close()));

async function platforms() {
  const [slack, feishu] = [closing(await startSlack()), closing(await startFeishu())];
  const email = closing(await startEmail(dovecot, { tls: certificate.tls }));
  const world = await terminalWorld({ env: { NODE_EXTRA_CA_CERTS: certificate.file } });
  async function gateway() {
    await until(() => !slack.online && !feishu.online && !email.online);
    const running = await world.gateway();
    await running.until(() => slack.online && feishu.online && email.online);
    return running;
  }
  return { ...world, slack, feishu, email, gateway };
}

test("flags set all three up over TLS and a proxy, and each then has its owner, its guests and its strangers", async () => {
  const { model, home, configure, gateway, slack, feishu, email } = await platforms();
  const proxy = closing(await startHttpProxy());
  const front = async (url: string) => closing(await startTlsFront(url, certificate.tls));
  const [slackFront, feishuFront, imapFront] = await Promise.all(
    [slack.url, feishu.url, `imap://127.0.0.1:${email.config.imapPort}`].map(front),
  );
  slack.settings.socketUrl = `wss://${slackFront.host}`;
  feishu.settings.socketUrl = `wss://${feishuFront.host}`;
  home.env.HTTPS_PROXY = proxy.url;
  configure({ tools: { exec: { sandbox: "ask" } } });

  const guide = await home.run(["onboard", "--guide", "slack"]);
  expect(JSON.parse(guide.stdout.slice(guide.stdout.indexOf("{"))).settings.socket_mode_enabled).toBe(true);
  const flags = {
    "slack-app-token": slack.config.appToken,
    "slack-bot-token": slack.config.botToken,
    "slack-api-root": `${slackFront.url}/api`,
    "feishu-app-id": feishu.config.appId,
    "feishu-app-secret": feishu.config.appSecret,
    "feishu-api-root": feishuFront.url,
    "email-imap-host": "service.test",
    "email-imap-port": imapFront.host.split(":")[1],
    "email-imap-username": email.address,
    "email-imap-password": email.token,
    "email-smtp-host": "service.test",
    "email-smtp-port": String(email.config.smtpPort),
    "email-allow-from": "Alice <ALICE@example.org>, carol@example.org",
    "email-consent-granted": "yes",
  };
  const onboarded = await home.run([
    "onboard",
    ...Object.entries(flags).flatMap(([flag, value]) => [`--${flag}`, value]),
  ]);
  expect(onboarded).toMatchObject({ code: 0, stderr: "" });
  const codes = onboarded.stdout.match(/(?<=this code:\n)\S+/g)!;
  expect(codes).toHaveLength(2);

  const running = await gateway();
  for (const [index, chat] of [slack.direct(), feishu.direct()].entries()) {
    chat.send(codes[index]);
    await chat.sees("paired as my owner");
    model.reply(
      call("exec", { command: "echo 42" }),
      (request) => `It is ${request.lastToolResults[0].text}, ${feishu.token}`,
    );
    chat.send("Run it");
    await chat.sees("May I run");
    void chat.press(/once/i);
    await chat.sees("It is 42, [secret:feishu.appSecret]");
  }
  slack.direct(SLACK_BOB).send("Hello?");
  await slack.direct(SLACK_BOB).sees("pairing code");
  await feishu.direct().sees("/pairing approve");

  email.thread(BOB, "Hello").send("Anyone there?");
  const thread = email.thread(ALICE, "Notes");
  model.reply(
    call("write_file", { path: "list.txt", content: "Tea\n" }),
    call("message", { content: "", media: ["list.txt"] }),
    "Here.",
  );
  thread.document("notes.txt", "Milk");
  await thread.sees("Here.");
  expect(thread.messages[0].files).toEqual([{ name: "list.txt", data: Buffer.from("Tea\n") }]);
  expect(model.requests.at(-3)!.lastUserText).toMatch(/a guest, id alice@example.org[^]*notes\.txt/);
  expect(email.sent.flatMap(({ to }) => to)).toEqual([ALICE.id, ALICE.id]);
  expect(running.stderr).toContain("channels.email.allowFrom");

  const { stdout } = await home.run(["channels", "status", "--check"]);
  for (const words of [
    "bot token accepted for @nanobot, 1 owner",
    "app secret accepted for nanobot, 1 owner",
    email.address,
  ]) {
    expect(stdout.replace(/\s+/g, " ")).toContain(words);
  }
  expect([slack.rejections, feishu.rejections, email.rejections, model.rejections]).toEqual([[], [], [], []]);
});

test("a Python nanobot config works as it stands, replies stream, and a kill leaves one answer", async () => {
  const { model, home, configure, gateway, slack, feishu, email } = await platforms();
  const { allowFrom, ...slackTokens } = slack.config;
  const instance = {
    id: "default",
    name: "nanobot",
    identityKey: "feishu:x",
    ...feishu.config,
    allow_from: [],
    reactEmoji: "THUMBSUP",
    doneEmoji: null,
    topicIsolation: true,
  };
  configure({
    channels: {
      slack: {
        ...slackTokens,
        mode: "socket",
        webhookPath: "/slack/events",
        allowFrom: [],
        dm: { enabled: true, policy: "allowlist", allowFrom },
      },
      feishu: { instances: [instance] },
      email: {
        ...email.config,
        fromAddress: "",
        verifyDkim: true,
        verifySpf: true,
        postAction: null,
        allowedAttachmentTypes: [],
        subjectPrefix: "Re: ",
      },
    },
  });
  let running = await gateway();
  expect(running.stderr).not.toMatch(/Unknown key|not supported|no effect/);

  const [inSlack, inFeishu] = [slack.channel(), feishu.direct()];
  model.respond(() => hang(say("Once upon a ")));
  const asked = [inSlack.send(`${slack.mention} A story`), inFeishu.send("A story")];
  await until(() => inSlack.texts.length && inFeishu.texts.length && asked.every(({ reactions }) => reactions.size));
  expect([inSlack.texts, inFeishu.texts]).toEqual([["Once upon a"], ["Once upon a"]]);
  // This reply arrives, and the gateway dies before it hears so.
  const lift = slack.inject("chat.postMessage", { applied: true, hang: true });
  slack.direct().send("!status");
  await until(() => slack.direct().texts.length);
  await running.kill("SIGKILL");
  lift();

  feishu.closeStreams();
  const thread = email.thread(ALICE, "Story");
  thread.send("One for me too");
  model.respond(() => say("The end."));
  running = await gateway();
  await Promise.all([inSlack, inFeishu, thread].map((chat) => chat.sees("The end.")));
  slack.direct().send("!help");
  await slack.direct().sees("!new");
  expect([inSlack.thread(asked[0] as never).texts, inFeishu.texts, thread.texts]).toEqual([
    ["The end."],
    ["The end."],
    ["The end."],
  ]);
  expect(slack.direct().texts).toHaveLength(2);
  await until(() => asked.every(({ reactions }) => reactions.size === 0));
  expect((await running.kill()).code).toBe(0);
  expect(home.read(CONFIG)).toContain("instances");
});

test("the wizard asks for a mailbox, its people and consent, and shows no password", async () => {
  const { home, configure, email } = await platforms();
  configure({ channels: { email: { imapPort: email.config.imapPort, imapUseSsl: false } } });
  const terminal = atTerminal(home, ["onboard"]);
  await terminal.answer("Keep using");
  await terminal.answer("Your time zone");
  await terminal.answer("chat app?", KEYS.down.repeat(4));
  await terminal.answer("IMAP server", "127.0.0.1");
  await terminal.answer("login", email.address);
  await terminal.answer("Email password", email.token);
  await terminal.answer("SMTP server", "127.0.0.1");
  await terminal.answer("keeps 587", String(email.config.smtpPort));
  await terminal.answer("address of the bot");
  await terminal.answer("may write to the bot", ALICE.id);
  await terminal.answer("owner's rights");
  await terminal.sees("May the bot read");
  terminal.type("y");
  await terminal.sees("Start the gateway now?");
  expect(JSON.parse(home.read(CONFIG)).channels.email).toEqual({
    ...email.config,
    smtpUseTls: undefined,
    ownerRights: false,
  });
  expect(terminal.raw()).not.toContain(email.token);
});
