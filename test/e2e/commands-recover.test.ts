// Commands through bad luck: a temp folder that fails, a suspended nanobot, and /stop.
import fs, { mkdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchAssistant } from "../assistant/scratch.ts";
import { call } from "../fakes/anthropic.ts";
import { available } from "../sandbox/available.ts";
import { PATIENTLY } from "../sandbox/processes.ts";
import { openRig } from "../sandbox/rig.ts";
import { telegramWorld } from "./world.ts";

test.skipIf(!available.bubblewrap && !available.Landlock)("a probe that has failed is tried again", async () => {
  const { home, assistant } = await scratchAssistant({});
  onTestFinished(() => void vi.unstubAllEnvs());
  const rig = openRig(assistant.config);
  const run = () => rig.shell.confinement();
  vi.stubEnv("TMPDIR", home.write("tmp", "nothing can be made in a file"));
  await expect(run()).rejects.toThrow("ENOTDIR");
  rmSync(home.path("tmp"));
  mkdirSync(home.path("tmp"));
  expect(await run()).toHaveProperty("launcher");
});

test("a skill that could not be read for a moment is read again", async () => {
  const { home, assistant } = await scratchAssistant({});
  await assistant.skills("private");
  home.skill("tides", "---\ndescription: Tides.\n---\nBody.");
  const status = async () => (await assistant.skills("private")).find("tides")?.status;
  const open = fs.openSync;
  const failing = vi.spyOn(fs, "openSync").mockImplementation((path, ...rest) => {
    if (String(path).endsWith("SKILL.md")) throw Object.assign(new Error("too many open files"), { code: "EMFILE" });
    return open(path, ...rest);
  });
  onTestFinished(() => failing.mockRestore());
  expect(await status()).toBe("invalid");
  failing.mockRestore();
  expect(await status()).toBe("ready");
});

test("the time for which nanobot was not running does not count against a command", async () => {
  const { home, assistant } = await scratchAssistant({});
  const { run } = openRig(assistant.config);
  await run("true");
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "setTimeout", "clearTimeout"] });
  onTestFinished(() => void (vi.useRealTimers(), vi.restoreAllMocks()));
  const running = run("touch started; until [ -e awake ]; do sleep 0.01; done; echo done", { timeoutMs: 60_000 });
  while (!home.exists(`${home.workspace}/started`)) await sleep(5);
  // On waking, the clock is an hour on, and the timer that was due next fires.
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 3_600_000);
  vi.advanceTimersToNextTimer();
  home.write(`${home.workspace}/awake`, "");
  expect(await running).toMatchObject({ output: "done\n", end: { kind: "exit", code: 0 } });
});

test("/stop keeps what the command had printed", async () => {
  const { home, model, chat, gateway } = await telegramWorld({ config: { tools: { exec: { sandbox: "off" } } } });
  await gateway();
  model.reply(
    call("exec", { command: "echo copied $((6 * 7)) files; sleep 0.1; touch printed; sleep 100" }),
    "It got to 42.",
  );
  chat.send("copy them");
  await expect.poll(() => home.exists(`${home.workspace}/printed`), PATIENTLY).toBe(true);
  chat.send("/stop");
  await chat.sees("Stopped.");
  chat.send("how far did it get?");
  await chat.sees("It got to 42.");
  expect(model.requests[1].text).toMatch(/copied 42 files(\n|\\n)Interrupted/);
});
