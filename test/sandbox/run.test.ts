import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import { buildSync } from "esbuild";
import { describe, expect, it } from "vitest";
import { runCommand } from "../../src/sandbox/processes/direct.ts";
import { PATIENTLY, sleeper } from "./processes.ts";

const base = { cwd: tmpdir(), env: { PATH: "/usr/bin:/bin" }, timeoutMs: 100_000 };
const run = (script: string, options = {}) =>
  runCommand(["/bin/sh", "-c", script], { ...base, signal: new AbortController().signal, ...options });

describe("a command", () => {
  it("gives both streams in order, and its exit code", async () => {
    expect(await run("echo one; echo two >&2; echo 三 > /dev/stderr; echo four > /dev/stdout; exit 3")).toEqual({
      output: "one\ntwo\n三\nfour\n",
      end: { kind: "exit", code: 3 },
    });
  });

  it("gets its arguments as text", async () => {
    const words = ["$(echo no)", "a b", "", "*", "'\"\n"];
    const { output } = await runCommand(["printf", "[%s]", ...words], { ...base, signal: AbortSignal.any([]) });
    expect(output).toBe(words.map((word) => `[${word}]`).join(""));
  });

  it("tells a signal from an exit code that looks like one", async () => {
    expect(await run("kill -KILL $$")).toEqual({ output: "", end: { kind: "signal", signal: "SIGKILL" } });
    expect((await run("exit 137")).end).toEqual({ kind: "exit", code: 137 });
  });

  it("may signal its own process group", async () => {
    expect(await run("echo bye; kill 0")).toEqual({ output: "bye\n", end: { kind: "signal", signal: "SIGTERM" } });
    expect((await run("kill -KILL 0")).end).toEqual({ kind: "signal", signal: "SIGKILL" });
  });

  it("has no input, no terminal and none of our descriptors", async () => {
    const script = "cat; (: </dev/tty) 2>&- || echo no tty; (: >&3) 2>&- || (: >&4) 2>&- || echo none; yes | head -1";
    expect((await run(script)).output).toBe("no tty\nnone\ny\n");
  });

  it("fails when its folder is gone", async () => {
    await expect(run("true", { cwd: "/no/such/folder" })).rejects.toThrow("ENOENT");
  });

  it("keeps the head and the tail of a flood, and counts the rest", async () => {
    const { output } = await run("echo first; head -c 100000000 /dev/zero; echo last");
    const dropped = 100_000_011 - 17 * 2 ** 20;
    const note = `\n[${dropped} bytes of output were dropped here]\n`;
    expect(output.split(/\0+/)).toEqual(["first\n", note, "last\n"]);
    expect(output.length).toBe(17 * 2 ** 20 + note.length);
  });

  it("ends at its deadline", async () => {
    expect((await run("sleep 100", { timeoutMs: 1 })).end).toEqual({ kind: "timeout" });
  });

  it("does not start once aborted", async () => {
    await expect(run("true", { signal: AbortSignal.abort(new Error("Stopped")) })).rejects.toThrow("Stopped");
  });
});

describe.skipIf(process.platform !== "linux")("no process is left", () => {
  const family = (sleep: string) => `${sleep} & (setsid env -i ${sleep} &); (trap '' TERM; ${sleep}) &`;

  it("when the command exits, though its children hold the pipe", async () => {
    const { command, count } = sleeper();
    const started = `until [ $(cat /proc/[0-9]*/cmdline 2>&- | tr '\\0' '\\n' | grep -cx ${command.slice(6)}$) -ge 3 ]`;
    const result = await run(`${family(command)} ${started}; do :; done; echo done`);
    expect(result).toEqual({ output: "done\n", end: { kind: "exit", code: 0 } });
    await expect.poll(count, PATIENTLY).toBe(0);
  });

  it("when it is aborted", async () => {
    const { command, count } = sleeper();
    const stop = new AbortController();
    const running = run(`${family(command)} wait`, { signal: stop.signal });
    await expect.poll(count, PATIENTLY).toBe(3);
    await run("true");
    expect(count()).toBe(3);
    stop.abort(new Error("Stopped"));
    await expect(running).rejects.toThrow("Stopped");
    await expect.poll(count, PATIENTLY).toBe(0);
  });

  it("when nanobot itself is killed", async () => {
    const { command, count } = sleeper();
    const contents = `require("./run.ts").runCommand(["sh", "-c", ${JSON.stringify(`${family(command)} wait`)}],
      { ...${JSON.stringify(base)}, signal: new AbortController().signal })`;
    const stdin = { contents, resolveDir: "src/sandbox" };
    const [bundle] = buildSync({ stdin, bundle: true, platform: "node", write: false }).outputFiles;
    const nanobot = spawn(process.execPath, ["-e", bundle.text], { stdio: "ignore" });
    await expect.poll(count, PATIENTLY).toBe(3);
    nanobot.kill("SIGKILL");
    await expect.poll(count, PATIENTLY).toBe(0);
  });
});
