// A channel that is added through the registry alone, on the built bin.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startAnthropic } from "../fakes/anthropic.ts";
import { createHome, repo } from "../fakes/home.ts";
import { buildWithPager, startPager } from "../fakes/pager/service.ts";
import { call, echo, hang, say } from "../fakes/script.ts";
import { until } from "../fakes/until.ts";
import { atTerminal } from "./pty.ts";
import { closing, merge } from "./world.ts";

const OWNER = "U024BE7LH";
const CONFIG = ".nanobot/config.json";

let build: string;
beforeAll(async () => void (build = await buildWithPager()));
afterAll(() => rmSync(build, { recursive: true, force: true }));

async function pagerWorld(settings: object = {}, more = {}, name = "pager") {
  const [model, pager] = [closing(await startAnthropic()), closing(await startPager(name))];
  const channels = { [name]: { ...pager.config, allowFrom: [OWNER], ...settings } };
  const config = merge({ gateway: { port: 0 }, channels }, more);
  const home = createHome({ env: model.env, config, bin: join(build, "dist/nanobot.js") });
  onTestFinished(() => home.remove());
  async function gateway() {
    const running = home.start(["gateway"]);
    await running.prints("gateway started");
    return running;
  }
  return { model, pager, home, gateway, owner: pager.person(OWNER) };
}

describe("setting it up", () => {
  test("flags check and save both secrets, and the invitation makes an owner", async () => {
    const { model, pager, home, gateway, owner } = await pagerWorld();
    home.configure({ gateway: { port: 0 } });
    const { appKey, passPhrase, apiRoot } = pager.config;
    const onboard = (...more: string[]) =>
      home.run(["onboard", "--pager-api-root", apiRoot, "--pager-app-key", appKey, ...more]);

    expect((await onboard()).stderr).toContain("Give the pass phrase with --pager-pass-phrase.");
    const refused = await onboard("--pager-pass-phrase", "a wrong phrase");
    expect(refused.stderr).toContain("Pager does not know [secret] with [secret].");
    const { stdout } = await onboard("--pager-pass-phrase", passPhrase);
    expect(JSON.parse(home.read(CONFIG)).channels).toEqual({ pager: pager.config });

    await gateway();
    await owner.send(/this code: (\S+)/.exec(stdout)![1]);
    await owner.sees("paired as my owner");
    model.reply("Hello.");
    await owner.send("Hi");
    await owner.sees("Hello.");
    const status = await home.run(["channels", "status", "--check"]);
    expect(status.stdout).toContain("receiving, app key and pass phrase accepted for bot@pager.test, 1 owner");
  });

  test("the wizard asks for each secret, and shows neither", async () => {
    const { pager, home } = await pagerWorld({ appKey: undefined, passPhrase: undefined, allowFrom: [] });
    const terminal = atTerminal(home, ["onboard"]);
    await terminal.answer("Keep using");
    await terminal.answer("Your time zone");
    await terminal.answer("chat app?");
    await terminal.answer(/Ask the pager company[^]*Pager app key/, pager.secrets.appKey);
    await terminal.answer("Pager pass phrase", pager.secrets.passPhrase);
    await terminal.sees("Page bot@pager.test this code");
    for (const secret of Object.values(pager.secrets)) expect(terminal.raw()).not.toContain(secret);
  });

  test("a missing key is named, and stops only what needs it", async () => {
    const { home } = await pagerWorld({ passPhrase: "${PHRASE}" });
    const named = /no pass phrase\. channels.pager.passPhrase refers to \$\{PHRASE\}/;
    expect(await home.run(["gateway"])).toMatchObject({ code: 2, stderr: expect.stringMatching(named) });
    expect((await home.run(["channels"])).stdout.replace(/\s+/g, " ")).toMatch(named);
    expect((await home.run(["sessions", "list"])).code).toBe(0);
  });
});

describe("secrets", () => {
  test("both are masked in what the model gets, in replies and in exports", async () => {
    const { model, pager, home, gateway, owner } = await pagerWorld();
    const both = Object.values(pager.secrets).join(" and ");
    const masked = "[secret:pager.appKey] and [secret:pager.passPhrase]";
    await gateway();
    model.reply(`Yes: ${both}`);
    await owner.send(`Is it ${both}?`);
    expect(await owner.sees("Yes")).toBe(`Yes: ${masked}`);
    expect(model.requests[0].lastUserText).toContain(masked);
    for (const command of [["export"], ["export", "-f", "jsonl"], ["show"]]) {
      const { stdout } = await home.run(["sessions", ...command, `pager:to/${OWNER}`]);
      expect(stdout).toContain(`Yes: ${masked}`);
      for (const secret of Object.values(pager.secrets)) expect(stdout).not.toContain(secret);
    }
  });

  test("both are masked in the waiting work that a restore lists", async () => {
    const { model, pager, home, gateway, owner } = await pagerWorld();
    const running = await gateway();
    model.reply(hang());
    await owner.send(Object.values(pager.secrets).join(" "));
    await running.kill("SIGKILL");
    await home.run(["backup", "saved.tar.gz"]);
    const { stdout } = await home.run(["restore", "saved.tar.gz", "--yes"]);
    expect(stdout).toContain("[secret:pager.appKey] [secret:pager.passPhrase]");
  });

  test("both are masked when the platform repeats them, in the log and in the status", async () => {
    const { home, gateway } = await pagerWorld({ passPhrase: "a wrong phrase" });
    const masked = "Pager does not know [secret:pager.appKey] with [secret:pager.passPhrase].";
    await (await gateway()).prints(masked);
    expect((await home.run(["channels", "status", "--check"])).stdout.replace(/\s+/g, " ")).toContain(masked);
  });
});

describe("ids", () => {
  test("neither a namesake of the owner's id nor someone with the terminal's id is an owner", async () => {
    const { model, pager, gateway, owner } = await pagerWorld();
    await gateway();
    const [namesake, impostor] = [pager.person("U999999ZZ", { username: OWNER }), pager.person("terminal")];
    await impostor.send("hi");
    await namesake.send("hi");
    await namesake.sees("pairing code");
    await owner.sees("(pager:U999999ZZ) wants to talk to me");
    expect([model.count(), impostor.texts()]).toEqual([0, []]);
  });

  test("people with odd or similar ids each have their own folder and history", async () => {
    const { model, pager, home, gateway } = await pagerWorld({ allowFrom: ["*"] });
    const long = "é".repeat(150);
    const ids = ["a.b@x.org", "a_b@x.org", "a:b@x.org", "../a", "Ann", "ann", "ann#commands", `${long}1`, `${long}2`];
    await gateway();
    model.respond((request) =>
      request.lastToolResults.length ? "Saved." : call("write_file", { path: "mine.txt", content: "x" }),
    );
    for (const [index, id] of ids.entries()) {
      // A message's id may also be the start of another's.
      const first = await pager.person(id).send(`I am number ${index}`, { id: "m#".repeat(ids.length - index) });
      await pager.person(id).sees("Saved.");
      await pager.deliver(first);
    }
    expect(model.requests.map(({ messages }) => messages.length)).toEqual(ids.flatMap(() => [1, 3]));
    const folders = readdirSync(home.path(".nanobot/config.state/audiences")).filter((name) => name !== "private");
    expect(new Set(folders.map((name) => name.toLowerCase())).size).toBe(ids.length);

    expect((await home.run(["sessions", "delete", "pager:to/ann", "--yes"])).code).toBe(0);
    expect((await home.run(["sessions", "export", "pager:to/ann%23commands"])).stdout).toContain("I am number 6");
  });

  test("a job goes to a person or a room by its id, and outlives its channel without a crash", async () => {
    const { model, pager, home, gateway } = await pagerWorld({ allowFrom: ["Anna@x.org"] });
    const add = (to: string) =>
      home.run(["cron", "add", "-m", "Tea", "--every", "1d", "--channel", "pager", "--to", to]);
    expect((await add("12345")).stderr).toContain("which is a user's id or a #room");
    expect((await add("ANNA@x.org")).stdout).toContain("owner's direct chat pager:to/anna@x.org");
    expect((await add("#ops:x.org")).stdout).toContain("group pager:%23ops%3Ax.org");
    const jobs: { id: string }[] = JSON.parse((await home.run(["cron", "list", "--json"])).stdout);

    // It leaves a turn, a reply and a stranger's request unfinished.
    const running = await gateway();
    model.reply(hang());
    await pager.person("anna@x.org").send("Think.");
    await model.until(() => model.count() === 1);
    pager.faults.lostAnswers = Infinity;
    const stranger = pager.person("bob@x.org");
    await stranger.send("hi");
    const [, code] = /`(.*?)`/.exec(await stranger.sees("pairing code"))!;
    await running.kill("SIGKILL");

    const plain = createHome({ env: { ...home.env }, bin: join(repo, "dist/nanobot.js") });
    onTestFinished(() => plain.remove());
    home.configure({ gateway: { port: 0 } });
    model.respond(echo);
    const without = plain.start(["gateway"]);
    await without.prints("gateway started");
    for (const command of [["cron", "list"], ["pairing", "approve", code], ["pairing"], ["sessions"], ["backup"]]) {
      expect(await plain.run(command)).toMatchObject({ code: 0 });
    }
    const outputs = [await plain.run(["status"])];
    for (const { id } of jobs) outputs.push(await plain.run(["cron", "run", id]));
    outputs.push(await without.kill());
    expect(outputs.at(-1)!.code).toBe(0);
    expect(JSON.stringify(outputs)).not.toMatch(/TypeError|undefined|Crashed/);
  });

  test("a channel may make guests of those it lists, and answer no strangers", async () => {
    const { model, pager, gateway, owner } = await pagerWorld({ ownerRights: false }, {}, "closedpager");
    await gateway();
    await pager.person("bob@x.org").send("hi");
    await owner.send("/usage");
    await owner.sees("/usage is for the owner");
    expect([model.count(), pager.sent.length]).toEqual([0, 1]);
  });
});

describe("without capabilities", () => {
  test("a file is refused in words, in both directions", async () => {
    const { model, home, gateway, owner } = await pagerWorld();
    await gateway();
    home.write(join(home.workspace, "a.txt"), "a");
    model.reply(call("message", { content: "", media: ["a.txt"] }), "Done.");
    await owner.send("Swap.", { attachments: [{ kind: "file", name: "b.txt", source: "b" }] });
    await owner.sees("Done.");
    expect(model.requests[0].lastUserText).toContain("I cannot receive files here");
    expect(model.requests[1].lastToolResults[0].text).toContain("This chat takes no files");
  });

  test("a reply whose send got no answer is repeated, and marked", async () => {
    const { model, pager, gateway, owner } = await pagerWorld();
    await gateway();
    pager.faults.lostAnswers = 1;
    model.reply("One.", "Two.");
    await owner.send("Count.");
    await owner.sees("Repeat");
    await owner.send("Go on.");
    await owner.sees("Two.");
    expect(owner.texts()).toEqual(["One.", "↻ Repeat, in case it did not arrive:\nOne.", "Two."]);
  });

  test("a preview that cannot be removed is emptied", async () => {
    const { model, gateway, owner } = await pagerWorld({ edits: true });
    await gateway();
    model.reply(hang(say("Once upon a time")));
    await owner.send("A story.");
    await owner.sees("Once upon");
    await owner.send("/stop");
    await owner.sees("Stopped.");
    await until(() => !owner.texts().some((text) => text.includes("Once upon")));
    expect(owner.texts()).toContain("…");
  });
});

describe("typed approvals", () => {
  const asking = () => pagerWorld({ allowFrom: [OWNER, "second@x.org", "*"] }, { tools: { exec: { sandbox: "ask" } } });
  const codeIn = (question: string) => /`yes (Q\d+)`/.exec(question)![1];

  test("only the owner's own answer, in that conversation and with that code, runs the command", async () => {
    const { model, pager, home, gateway, owner } = await asking();
    await gateway();
    model.reply(call("exec", { command: "touch first" }), call("exec", { command: "touch second" }), "Done.");
    await owner.send("Go.");
    const first = codeIn(await owner.sees("touch first"));

    const [guest, elsewhere] = [pager.person("bob@x.org"), pager.person(OWNER, { chat: "#room" })];
    await guest.send(`yes ${first}`);
    await guest.sees("Only the owner");
    await elsewhere.send(`yes ${first}`, { addressed: false });
    await elsewhere.sees(`No question ${first} is open in this conversation.`);
    await owner.send(`yes ${first}`, { forwardedFrom: "Mallory" });
    await owner.send(`I would say yes ${first} but wait`);
    await owner.send("yes");
    await owner.sees(`reply with its code: \`yes ${first}\``);
    expect(model.count()).toBe(1);

    const answer = await owner.send(`Yes ${first.toLowerCase()}.`);
    const second = codeIn(await owner.sees("touch second"));
    await pager.deliver(answer);
    await owner.send(`always ${first}`);
    await owner.sees(`No question ${first} is open`);
    await owner.send(`no ${second}`);
    await owner.sees("Done.");

    expect(["first", "second"].map((file) => home.exists(join(home.workspace, file)))).toEqual([true, false]);
    expect(owner.texts().filter((text) => /^Running it|^No question/.test(text))).toHaveLength(2);
    const told = JSON.stringify(model.requests.at(-1)!.messages);
    expect(told).toContain("but wait");
    expect(told).not.toMatch(/Yes q|always Q|no Q/);
    expect(model.count()).toBe(3);
  });
});
