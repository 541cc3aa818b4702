import { expect, test } from "vitest";
import { send } from "../gateway/http/server.ts";
import { atTerminal } from "./pty.ts";
import { terminalWorld } from "./world.ts";

test("with no gateway it starts one, and a second bot on the same port is told what to do", async () => {
  const { home } = await terminalWorld();
  const running = home.start(["console"]);
  await running.prints("runs until Ctrl-C");
  const { origin, hash, port } = new URL(running.stdout.trim());
  const headers = { "x-nanobot-login": hash.replace("#login=", "") };
  expect((await send(origin, "/login", { method: "POST", headers })).status).toBe(200);

  const other = home.write("other/config.json", JSON.stringify({ gateway: { port: Number(port) } }));
  expect(await home.run(["console", "-c", other])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("config set gateway.port"),
  });
  expect((await running.kill("SIGINT")).code).toBe(0);
});

test("onboarding with no chat app ends in a link to the console", async () => {
  const { home, model } = await terminalWorld();
  model.respond(() => "ok");
  const terminal = atTerminal(home, ["onboard"]);
  await terminal.answer("Keep using");
  await terminal.answer("Your time zone");
  // Up from the first choice is the last, "Not now".
  await terminal.answer("chat app?", "\x1b[A");
  await terminal.answer("Chat in your browser now?");
  await terminal.sees("runs until Ctrl-C");
  const [origin] = /http:\/\/127\.0\.0\.1:\d+(?=\/#login=)/.exec(terminal.raw())!;
  expect((await send(origin, "/")).text).toContain("<title>nanobot</title>");
});
