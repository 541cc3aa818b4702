// Running commands, and what becomes of their processes, in each way that a command can be started.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, expect, it, onTestFinished } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { MAX_SANDBOXES } from "../../src/sandbox/pool.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { terminalWorld } from "../e2e/world.ts";
import { call, hang } from "../fakes/anthropic.ts";
import { available } from "./available.ts";
import { PATIENTLY, sleeper } from "./processes.ts";
import { LANE, openRig } from "./rig.ts";

const WAYS = {
  bubblewrap: { works: available.bubblewrap, exec: {} },
  Landlock: { works: available.Landlock, exec: {} },
  none: { works: true, exec: { sandbox: "off" } },
};
type Way = keyof typeof WAYS;
const WORKING = (Object.keys(WAYS) as Way[]).filter((way) => WAYS[way].works);

function rigFor(way: Way, exec = {}) {
  const home = scratchHome({ tools: { exec: { ...WAYS[way].exec, ...exec } } });
  return { home, ...openRig(loadConfig({}, { NANOBOT_SANDBOXES: way, PATH: process.env.PATH })) };
}

/** Three processes that try to get away. */
const family = (sleep: string) => `${sleep} & (setsid env -i ${sleep} &); (trap '' TERM; ${sleep}) &`;

describe.each([...WORKING.map((way) => [way, false] as const), ["none", true] as const])(
  "a command under %s (directly: %s)",
  (way, outside) => {
    function setUp() {
      const rig = rigFor(way);
      return (script: string, options = {}) => rig.run(script, { outside, ...options });
    }

    it("gives both streams in order, and how it ended", async () => {
      const run = setUp();
      expect(await run("echo one; echo two >&2; echo 三 > /dev/stderr; echo four > /dev/stdout; exit 3")).toMatchObject(
        {
          output: "one\ntwo\n三\nfour\n",
          end: { kind: "exit", code: 3 },
        },
      );
      expect((await run("kill -KILL $$")).end).toEqual({ kind: "signal", signal: "SIGKILL" });
      expect((await run("exit 137")).end).toEqual({ kind: "exit", code: 137 });
      expect(await run("echo bye; kill 0")).toMatchObject({ output: "bye\n", end: { signal: "SIGTERM" } });
      expect((await run("kill -KILL 0")).end).toEqual({ kind: "signal", signal: "SIGKILL" });
      expect((await run("sleep 100", { timeoutMs: 1 })).end).toEqual({ kind: "timeout" });
      expect((await run("true", { cwd: "/no/such/folder" })).output).toContain("/no/such/folder");
      await expect(run("true", { signal: AbortSignal.abort(new Error("Stopped")) })).rejects.toThrow("Stopped");
    });

    it("has no input, no terminal and none of our descriptors", async () => {
      const script = "cat; (: </dev/tty) 2>&- || echo no tty; (: >&3) 2>&- || (: >&4) 2>&- || echo none; yes | head -1";
      expect((await setUp()(script)).output).toBe("no tty\nnone\ny\n");
    });

    it("keeps the head and the tail of a flood, and counts the rest", async () => {
      const { output } = await setUp()("echo first; head -c 30000000 /dev/zero; echo last");
      const note = `\n[${30_000_011 - 17 * 2 ** 20} bytes of output were dropped here]\n`;
      expect(output.split(/\0+/)).toEqual(["first\n", note, "last\n"]);
    });

    it("takes all of its processes with it when it is stopped", async () => {
      const { command, count } = sleeper();
      const stop = new AbortController();
      const running = setUp()(`${family(command)} wait`, { signal: stop.signal });
      await expect.poll(count, PATIENTLY).toBe(3);
      stop.abort();
      expect((await running).end).toMatchObject({ kind: "stopped" });
      await expect.poll(count, PATIENTLY).toBe(0);
    });

    it("reads input in the background, from a pipe or a terminal", async () => {
      const run = setUp();
      for (const tty of [false, true]) {
        const script = 'read line; [ -t 0 ] && echo "terminal $(stty size)" >/dev/tty; echo "got $line"; exit 4';
        const { command, end, output } = await run(script, { background: true, tty });
        expect(end).toBeUndefined();
        command.child.write("é\n");
        expect(await command.exited).toEqual({ kind: "exit", code: 4 });
        expect(output + command.read()).toBe(tty ? "é\r\nterminal 40 120\r\ngot é\r\n" : "got é\n");
      }
    });
  },
);

it("a command outside the sandbox leaves nothing running", async () => {
  const { command, count } = sleeper();
  const { home, run } = rigFor("none");
  const running = run(`${family(command)} until [ -e go ]; do sleep 0.01; done`, { outside: true });
  await expect.poll(count, PATIENTLY).toBe(3);
  home.write(`${home.workspace}/go`, "");
  await running;
  await expect.poll(count, PATIENTLY).toBe(0);
});

describe.each(WORKING)("a sandbox under %s", (way) => {
  it("keeps what a command leaves running, for later commands to see, until it is ended", async () => {
    const { sh, run, shell } = rigFor(way);
    const { command, count } = sleeper();
    expect(await sh(`${command} & echo $! > pid; ${family(command)} echo started`)).toBe("started\n");
    await expect.poll(count, PATIENTLY).toBe(4);
    expect((await run("sleep 100", { timeoutMs: 1 })).end).toEqual({ kind: "timeout" });
    expect(await sh("kill $(cat pid) && echo killed")).toBe("killed\n");
    await expect.poll(count, PATIENTLY).toBe(3);
    expect(await shell.sandboxes.end(LANE, "of a test")).toBe(1);
    await expect.poll(count, PATIENTLY).toBe(0);
    expect(shell.sandboxes.takeEnded(LANE)).toMatchObject([{ number: 1, reason: "of a test" }]);
    expect(shell.sandboxes.takeEnded(LANE)).toEqual([]);
  });

  it("leaves nothing when nanobot is killed, and the model is told at the next start", async () => {
    const { command, count } = sleeper();
    const config = { tools: { exec: WAYS[way].exec } };
    const { home, model, ask } = await terminalWorld({ config, env: { NANOBOT_SANDBOXES: way } });
    model.reply(call("exec", { command: `${family(command)} wait`, background: true }), hang(), "Back.");
    const nanobot = home.start(["agent", "-m", "Start it."]);
    await nanobot.until(() => model.requests.length === 2);
    await expect.poll(count, PATIENTLY).toBe(3);
    await nanobot.kill("SIGKILL");
    await expect.poll(count, PATIENTLY).toBe(0);
    await ask("Is it running?");
    expect(model.requests[2].lastUserText).toMatch(/no longer running:\n- id 1, "sleep.*restarted/);
  });

  it.each([
    ["processes", "while :; do sleep 100 & done"],
    ["MB of memory", "perl -e '$x = 1 x 3e8; sleep 100'"],
  ])("ends a command that takes too many %s, and works on", async (what, script) => {
    const { run, sh } = rigFor(way, { maxProcesses: 40, maxMemoryMb: 200 });
    const { command, count } = sleeper();
    await sh(`${command} &`);
    const limited = what === "processes" ? script.replace("&", "& sleep 0.01;") : script;
    expect((await run(limited)).end).toEqual({ kind: "stopped", reason: expect.stringContaining(what) });
    expect([await sh("echo alive"), count()]).toEqual(["alive\n", 1]);
  });
});

describe.skipIf(!available.bubblewrap)("the pool", () => {
  it("counts the memory that processes share once", async () => {
    const { run } = rigFor("bubblewrap", { maxMemoryMb: 300 });
    expect((await run("perl -e '$x = 1 x 6e7; fork; fork; fork; sleep 1'")).end).toEqual({ kind: "exit", code: 0 });
  });

  it("ends a sandbox that has been idle", async () => {
    const { sh, shell } = rigFor("bubblewrap", { idleTimeoutS: 0.05 });
    const { command, count } = sleeper();
    await sh(`${command} &`);
    await expect.poll(count, PATIENTLY).toBe(0);
    expect(shell.sandboxes.takeEnded(LANE)).toMatchObject([{ reason: expect.stringContaining("idle") }]);
  });

  it("keeps only so many, and first gives up those with nothing running", async () => {
    const { sh, shell } = rigFor("bubblewrap");
    await sh(`${sleeper().command} &`);
    const lanes = Array.from({ length: MAX_SANDBOXES }, (_, index) => `cli:${index}`);
    for (const lane of lanes) await sh("true", { lane });
    expect([LANE, ...lanes].filter((lane) => !shell.sandboxes.find(lane))).toEqual(["cli:0"]);
  });

  it("ends the sandboxes when the config takes a right away, and not when it adds one", async () => {
    const { home, sh, shell } = rigFor("bubblewrap", { sandboxRoBinds: ["/srv"] });
    const { command, count } = sleeper();
    await sh(`${command} &`);
    const follow = (sandboxRoBinds: string[]) => {
      home.configure({ tools: { exec: { sandboxRoBinds } } });
      shell.sandboxes.follow(loadConfig({}, {}), () => []);
    };
    follow(["/srv", "/mnt"]);
    expect(shell.sandboxes.find(LANE)?.running).toHaveLength(1);
    follow(["/mnt"]);
    await expect.poll(count, PATIENTLY).toBe(0);
  });

  it("shows neither another conversation's processes nor nanobot's own scripts", async () => {
    const { sh } = rigFor("bubblewrap");
    const other = spawn("sleep", ["100"]);
    onTestFinished(() => void other.kill());
    await once(other, "spawn");
    await sh("sleep 101 &", { lane: "cli:other" });
    const seen = await sh(String.raw`cat /proc/[0-9]*/cmdline | tr -s '\0 ' '\n'`);
    expect(seen).not.toContain("sleep");
    expect(seen.length).toBeLessThan(500);
  });
});
