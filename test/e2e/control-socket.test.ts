// Commands beside a running gateway, and what each owner's work in the inbox comes to after a crash.
import { once } from "node:events";
import { statSync } from "node:fs";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { startAnthropic } from "../fakes/anthropic.ts";
import { call, echo, hang, held, say } from "../fakes/script.ts";
import { atTerminal, KEYS } from "./pty.ts";
import { closing, telegramWorld, terminalWorld } from "./world.ts";

const CONTROL = ".nanobot/config.state/control";
const answeredAtTerminal = /"conversation":"cli:[\w-]+","work":"message","msg":"answered"/;
const exec = (command: string) => call("exec", { command });
const lastResult = (model) => model.requests.at(-1).lastToolResults[0].text;

test("a one-shot runs in the gateway, with the terminal's project folder and its grants", async () => {
  const config = { tools: { exec: { allowedEnvKeys: ["COLOUR", "SHAPE"] } } };
  const { model, home } = await terminalWorld({ config });
  const gateway = home.start(["gateway"], { env: { COLOUR: "red", SHAPE: "round" } });
  await gateway.prints("gateway started");
  home.write("site/index.html", "");
  model.reply(exec('echo "$COLOUR/$SHAPE"; ls'), "Done");

  const run = await home.run(["agent", "--json", "-m", "Look"], { cwd: "site", env: { COLOUR: "blue" } });
  expect(JSON.parse(run.stdout)).toMatchObject({
    answer: "Done",
    toolCalls: [{ name: "exec", failed: false }],
    usage: { requests: 2 },
  });
  expect(lastResult(model)).toContain("blue/\nindex.html");
  await gateway.prints(answeredAtTerminal);
});

test("a terminal without the model's key uses the gateway's, also where the socket's path is very long", async () => {
  const { model, home } = await terminalWorld();
  const config = home.write(`${"deep/".repeat(25)}bot.json`, '{"gateway": {"port": 0}}');
  await home.start(["gateway", "-c", config]).prints("gateway started");
  model.reply("Hel\u2029lo");
  const elsewhere = closing(await startAnthropic());
  const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: elsewhere.env.ANTHROPIC_BASE_URL };
  const run = await home.run(["agent", "-c", config, "-m", "H\u2028i"], { env });
  expect(run).toMatchObject({ code: 0, stdout: "Hel\u2029lo\n" });
  expect(elsewhere.requests).toEqual([]);
});

test("the chat streams, asks and stops through the gateway, and goes on by itself once that is gone", async () => {
  const { model, home, gateway } = await terminalWorld({ config: { tools: { exec: { sandbox: "ask" } } } });
  const running = await gateway();
  model.reply(exec("echo approved"), "Ran it.", hang(say("Once upon a ")), hang(say("Twice upon a ")), "Still here.");
  const terminal = atTerminal(home, ["agent"]);
  await terminal.answer("/help", "Run it");
  await terminal.answer(/\[y\/a\/N\] *$/, "y");
  await terminal.answer("Ran it.", "A story");
  expect(model.requests[1].lastToolResults[0].text).toContain("approved");
  await running.prints(answeredAtTerminal);

  await terminal.sees("Once upon a");
  terminal.type(KEYS.ctrlC);
  await terminal.answer("(stopped)", "Another");
  await terminal.sees("Twice upon a");
  await running.kill("SIGKILL");
  await terminal.answer("The gateway stopped", "Hello?");
  await terminal.answer("Still here.", "exit");
  expect(await terminal.exited).toBe(0);
});

test.each(["SIGINT", "SIGKILL"] as const)("%s to a one-shot ends its turn in the gateway for good", async (signal) => {
  const { model, home, gateway, ask } = await terminalWorld();
  const first = await gateway();
  model.reply(hang(), "Second");
  const oneShot = home.start(["agent", "-m", "First"]);
  await model.request(0);
  expect(await oneShot.kill(signal)).toMatchObject(signal === "SIGINT" ? { code: 130 } : { signal });
  expect(await ask("Again")).toMatchObject({ code: 0, stdout: "Second\n" });
  await first.kill();
  await (await gateway()).kill();
  expect(model.requests).toHaveLength(2);
});

test("a gateway that stops lets a terminal's turn finish, and one that is killed fails it", async () => {
  const { model, gateway, ask } = await terminalWorld();
  const answer = held();
  model.reply(answer.reply, hang());
  const stopping = await gateway();
  const finished = ask("One");
  await model.request(0);
  void stopping.kill();
  await stopping.prints("gateway stopping");
  answer.release("In time");
  expect(await finished).toMatchObject({ code: 0, stdout: "In time\n" });
  await stopping.exited;

  const killed = await gateway();
  const failed = ask("Two");
  await model.request(1);
  await killed.kill("SIGKILL");
  expect(await failed).toMatchObject({ code: 1, stderr: expect.stringContaining("The gateway stopped") });
});

test("only the user can open the socket, and it answers nobody without the key", async () => {
  const { home, gateway } = await terminalWorld();
  await gateway();
  const modes = ["", "/socket", "/gateway.json"].map((file) => statSync(home.path(CONTROL + file)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);

  const socket = connect(home.path(CONTROL, "socket"));
  let answer = "";
  socket.on("data", (data) => (answer += String(data))).write('wrong\n{"t":"q","i":"1","m":"status","a":[]}\n');
  await once(socket, "close");
  expect(answer).toBe("");
});

test.each(["bubblewrap", "landlock", "sandbox-exec"])(
  "a command in %s reaches neither socket nor key",
  async (name) => {
    const { model, home, gateway, ask } = await terminalWorld({ env: { NANOBOT_SANDBOXES: name } });
    await gateway();
    const script = `require("net").connect(process.argv[1]).on("connect", () => process.exit(9)).on("error", () => console.log("shut"))`;
    const folder = home.path(CONTROL);
    model.reply(exec(`node -e '${script}' ${folder}/socket; cat ${folder}/gateway.json`), "Done");
    await ask("Try");
    // Where this sandbox is missing, the command is not run at all.
    expect(lastResult(model)).toMatch(/shut|Not run/);
    expect(lastResult(model)).not.toContain('"key"');
  },
);

test("a gateway of another version is named, and is not spoken to", async () => {
  const { model, home, gateway, ask } = await terminalWorld();
  const running = await gateway();
  const file = `${CONTROL}/gateway.json`;
  home.write(file, JSON.stringify({ ...JSON.parse(home.read(file)), build: "9.9.9" }));
  const named = expect.stringMatching(/gateway runs nanobot 9\.9\.9.*Restart/);
  model.reply("Hello");
  expect(await ask("Hi")).toMatchObject({ code: 0, stdout: "Hello\n", stderr: named });
  expect(running.stderr).not.toMatch(answeredAtTerminal);
  expect(await home.run(["status"])).toMatchObject({ stdout: named });
  await home.run(["cron", "add", "-n", "tea", "-m", "Tea", "--every", "1d"]);
  expect(await home.run(["cron", "run", "tea"])).toMatchObject({ code: 1, stderr: named });
});

test("a terminal in another time zone keeps it", async () => {
  const { model, home, gateway } = await terminalWorld();
  await gateway();
  model.reply("Hello");
  await home.run(["agent", "-m", "Hi"], { env: { TZ: "Asia/Tokyo" } });
  expect(model.requests[0].lastUserText).toContain("+0900");
});

test("a run by hand that was killed does not block its job, and a question with no chat is a no", async () => {
  const { model, home, gateway } = await terminalWorld({ config: { tools: { exec: { sandbox: "ask" } } } });
  await home.run(["cron", "add", "-n", "log", "-m", "Keep the log", "--every", "1d"]);
  model.reply(hang(), exec("true"), "Not allowed");
  const killed = home.start(["cron", "run", "log"]);
  await model.request(0);
  await gateway();
  await killed.kill("SIGKILL");
  expect(await home.run(["cron", "run", "log"])).toMatchObject({ code: 0, stdout: "Not allowed\n" });
  expect(lastResult(model)).toContain("did not approve");
});

test("a run by hand repeats no command of a run that a crash cut off", async () => {
  const { model, home, gateway, chat } = await telegramWorld();
  const to = ["--channel", "telegram", "--to", String(chat.id)];
  await home.run(["cron", "add", "-n", "log", "-m", "Keep the log", "--every", "1d", ...to]);
  model.reply(exec("echo line >> log.txt"), hang(), "Logged");
  const first = await gateway();
  const waiting = home.run(["cron", "run", "log"]);
  await model.request(1);
  await first.kill("SIGKILL");
  expect(await waiting).toMatchObject({ code: 1, stderr: expect.stringContaining("next start") });

  const refused = await home.run(["cron", "run", "log"]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("waits for the gateway") });
  await gateway();
  await chat.sees("Logged");
  expect(home.read(`${home.workspace}/log.txt`)).toBe("line\n");
  expect(model.requests).toHaveLength(3);
});

test.each([
  ["a message", "From the terminal"],
  ["/new", "/new"],
])("a turn that a crash cut off enters the history once, although a terminal has sent %s", async (_, typed) => {
  const { model, gateway, chat, ask } = await telegramWorld();
  model.reply(exec("echo step"), hang());
  const first = await gateway();
  chat.send("Water the ferns");
  await model.request(1);
  await first.kill("SIGKILL");
  model.respond((request) => (request.lastUserText.includes("A restart cut off") ? "Watered" : echo(request)));
  expect((await ask(typed, "-s", `telegram:${chat.id}`)).code).toBe(0);

  await gateway();
  await chat.sees("Watered");
  expect(model.requests.at(-1).text.match(/Water the ferns/g)).toHaveLength(1);
  expect(model.rejections).toEqual([]);
});
