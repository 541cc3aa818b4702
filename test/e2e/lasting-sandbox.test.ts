// Commands that go on after their call, asking for access, and `nanobot shell`, on the built bin.
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call } from "../fakes/anthropic.ts";
import { serve } from "../fakes/server.ts";
import { available } from "../sandbox/available.ts";
import { PATIENTLY, sleeper } from "../sandbox/processes.ts";
import { atTerminal } from "./pty.ts";
import { closing, telegramWorld, terminalWorld } from "./world.ts";

const exec = (command: string, more = {}) => call("exec", { command, ...more });
const result = ({ lastToolResults }) => lastToolResults[0].text;
const WAIT = "until [ -e go ]; do sleep 0.02; done";

describe.skipIf(!available.bubblewrap)("in a chat", () => {
  test("a long build does not block the chat, and its end and what it changed are reported", async () => {
    const { home, model, chat, gateway } = await telegramWorld();
    home.skill("tides", "---\ndescription: Tides.\n---\nBody.");
    const linked = home
      .write("elsewhere/moon/SKILL.md", "---\ndescription: Moon.\n---\nBody.")
      .replace("/SKILL.md", "");
    const own = home.write("elsewhere/sun/SKILL.md", "---\ndescription: Sun.\n---\nBody.").replace("/SKILL.md", "");
    home.write(".claude/skills/.keep", "");
    await gateway();
    const build = `${WAIT}; echo More. >> skills/tides/SKILL.md; ln -s ${linked} skills/moon; echo built; exit 3`;
    model.reply(exec(build, { background: true }), result, "Hello.", ({ lastUserText }) => lastUserText);
    chat.send("Build it.");
    await chat.sees("Running in the background with id 1");
    symlinkSync(own, home.path(".claude/skills/sun"));
    chat.send("/status");
    await chat.sees("In the sandbox");
    chat.send("Hi");
    await chat.sees("Hello.");

    home.write(`${home.workspace}/go`, "");
    await chat.sees(/has ended. Exit code 3.*built/s);
    await chat.sees(/While a command ran in the background:\nChanged the skill .?tides/);
    const skills = JSON.parse((await home.run(["skills", "list", "--json"])).stdout);
    const status = (name: string) => (skills.skills ?? skills).find((skill) => skill.name === name).status;
    expect([status("moon"), status("sun")]).toEqual(["invalid", "ready"]);
  });

  test("process writes to, reads and stops a command, and /stop and /new end the rest", async () => {
    const { model, chat, gateway } = await telegramWorld();
    const { command, count } = sleeper();
    await gateway();
    const results: string[] = [];
    const then = (reply) => (request) => (results.push(result(request)), reply);
    model.reply(
      exec('read -p "Name? " name; echo "Hi $name"; sleep 100', { background: true, tty: true }),
      call("process", { action: "write", id: 1, text: "Anna" }),
      then(exec(`${command} &`)),
      then(call("process", { action: "stop", id: "1" })),
      then(call("process", { action: "list" })),
      then("Done."),
    );
    chat.send("Go.");
    await chat.sees("Done.");
    expect(results[0]).toContain("Anna");
    expect(results[1]).toBe("[What it started is still running, with id 2.]");
    expect(results[0] + results[2]).toMatch(/Hi Anna.*because you stopped it/s);
    expect(results[3]).toMatch(/^- id 2: "sleep.*still running[^\n]*$/);

    chat.send("/stop");
    await chat.sees("Stopped.");
    await expect.poll(count, PATIENTLY).toBe(0);
    model.reply(exec(`${command} &`), "Again.");
    chat.send("Once more.");
    await chat.sees("Again.");
    expect(model.requests.at(-2).lastUserText).toMatch(/id 2, "sleep.*sent \/stop/);
    model.reply("NO_REPLY");
    chat.send("/new");
    await chat.sees("Started a new");
    await expect.poll(count, PATIENTLY).toBe(0);
  });

  test("a command that ends when it is answered in a later turn is reported there, and only there", async () => {
    const { model, chat, gateway } = await telegramWorld();
    await gateway();
    model.reply(exec("read name; echo Hi $name", { background: true }), "Your name?");
    chat.send("Go.");
    await chat.sees("Your name?");
    model.reply(call("process", { action: "write", text: "Anna" }), result, "Bye.");
    chat.send("Anna");
    await chat.sees("Hi Anna\nIt has ended. Exit code 0");
    chat.send("Thanks.");
    await chat.sees("Bye.");
    expect(model.requests.at(-1).text).not.toContain("background task");
  });

  test("the owner allows a folder once, a host always, and a command outside", async () => {
    const hub = closing(await serve(async (_request, response) => void response.end("lamp is on")));
    const { home, model, chat, gateway } = await telegramWorld();
    const notes = home.write("Documents/notes.txt", "my notes");
    await gateway();
    const ask = (input: object) => call("request_access", { why: "To help.", ...input });

    const { command, count } = sleeper();
    model.reply(ask({ path: "~/Documents" }), exec(`${command} & cat ${notes}; touch ${notes}`), result);
    chat.send("Read my notes.");
    await chat.sees(/May I read this\?.*Documents.*To help/s);
    chat.press("Once");
    await chat.sees(/my notes.*Read-only/s);
    expect(model.requests.at(-1).text).toContain(`put HOME=${home.dir} before the command`);
    await expect.poll(count, PATIENTLY).toBe(0);
    model.reply(exec(`cat ${notes}`), result);
    chat.send("Again.");
    await chat.sees(/No such file.*request_access/s);

    model.reply(exec(`curl -s ${hub.url}`), result);
    chat.send("Is the lamp on?");
    await chat.sees(`May a command connect to ${new URL(hub.url).host}?`);
    chat.press("Always");
    await chat.sees("lamp is on");
    expect(JSON.parse(home.read(".nanobot/config.json")).tools.ssrfWhitelist).toEqual([new URL(hub.url).host]);

    model.reply(ask({ command: "wc -c ~/Documents/notes.txt" }), result);
    chat.send("Count.");
    await chat.sees("outside the sandbox");
    expect(chat.messages.at(-1).buttons.map(({ text }) => text)).toEqual(["Run once", "No"]);
    chat.press("Run once");
    await chat.sees(`8 ${notes}`);

    model.reply(
      exec(`curl -sS --noproxy '*' ${hub.url}`),
      (request) => {
        expect(result(request)).toContain("may ignore proxies");
        return ask({ host: "*" });
      },
      exec(`echo open: $(curl -s --noproxy '*' ${hub.url})`),
      result,
    );
    chat.send("Go round.");
    await chat.sees("own network");
    chat.press("Allow for this conversation");
    await chat.sees("open: lamp is on");
  });

  test("a job's check is refused at once, the owner is asked once, and the run has not failed", async () => {
    const hub = closing(await serve(async (_request, response) => void response.end("door is open")));
    const { home, chat, gateway } = await telegramWorld();
    await gateway();
    chat.send("/help");
    await chat.sees("Ask me anything");
    await home.run([
      "cron",
      "add",
      "--name",
      "door",
      "--kind",
      "reminder",
      "-m",
      "Door:",
      "--every",
      "1h",
      "--check",
      `curl -s ${hub.url}`,
    ]);
    const run = () => home.run(["cron", "run", "door"]);
    for (const { stdout, stderr } of [await run(), await run()]) {
      expect(stdout + stderr).toMatch(/refused.*nanobot config set tools.ssrfWhitelist/s);
    }
    await chat.sees('The job "door" was refused');
    expect(chat.texts.filter((text) => text.includes("was refused"))).toHaveLength(1);
    chat.press("Always");
    await expect.poll(() => home.read(".nanobot/config.json"), PATIENTLY).toContain("ssrfWhitelist");
    await run();
    await chat.sees("door is open");
  });
});

test.skipIf(!available.bubblewrap)("nanobot shell is a real terminal, in which Ctrl-C and questions work", async () => {
  const hub = closing(await serve(async (_request, response) => void response.end("lamp is on")));
  const { home } = await terminalWorld();
  const terminal = atTerminal(home, ["shell"]);
  await terminal.sees("sandbox:");
  // One process prints and then sleeps, so Ctrl-C cannot come between two commands.
  terminal.type("sh -c 'echo sleeping $((6 * 7)); exec sleep 100'\r");
  await terminal.sees("sleeping 42");
  terminal.type("\u0003");
  await terminal.sees(/\^C\s+sandbox:/);
  terminal.type(`curl ${hub.url}\r`);
  await terminal.sees("[y/a/N]");
  terminal.type("y\r");
  await terminal.sees("lamp is on");
  terminal.type("exit 3\r");
  expect(await terminal.exited).toBe(3);
});

describe.skipIf(!available.bubblewrap)("in a script", () => {
  test("--yes grants nothing, the refusal names a command that does, and nanobot's own files are never asked for", async () => {
    const { home, model, ask } = await terminalWorld();
    const notes = home.write("My Documents/notes.txt", "my notes");
    symlinkSync(home.path(".nanobot"), home.path("innocent"));
    const requests = [
      { path: "~/My Documents" },
      { command: "id" },
      { path: "~/innocent/config.json" },
      { command: "cat ~/.nanobot/config.json" },
    ];
    model.reply(
      { calls: requests.map((input) => ({ name: "request_access", input: { why: "Please.", ...input } })) },
      "No.",
    );
    const { stderr } = await ask("Go.", "--yes");
    const [folder, command, ...own] = model.requests[1].lastToolResults;
    expect([folder, command].map(({ text }) => text.slice(0, 14))).toEqual(["Nobody is here", "Nobody is here"]);
    for (const { text } of own) expect(text).toContain("never granted");

    const grant = /nanobot (config set .*)/.exec(stderr)![1];
    execFileSync("sh", ["-c", `"$0" "$1" ${grant}`, process.execPath, home.bin], { env: home.env as never });
    model.reply(exec(`cat '${notes}'`), result);
    expect((await ask("Again.")).stdout).toBe("my notes\n");
  });

  test("what nanobot shell installs is found by commands, by require and import, and by a skill's requires", async () => {
    const { home, model, ask } = await terminalWorld();
    home.skill(
      "needy",
      "---\ndescription: Needs a tool.\nmetadata: { nanobot: { requires: { bins: [my-tool] } } }\n---\nBody.",
    );
    const folder = `${home.workspace}/package`;
    home.write(`${folder}/package.json`, '{"name":"my-tool","version":"1.0.0","bin":"cli.js"}');
    home.write(`${folder}/cli.js`, '#!/usr/bin/env node\nconsole.log("ran")');
    home.write(`${folder}/index.js`, "exports.answer = 42");
    home.write(`${home.workspace}/main.mjs`, 'import "./part.mjs"');
    home.write(`${home.workspace}/part.mjs`, 'import { answer } from "my-tool"; console.log(answer)');
    const install = "cat > ~/login; npm install -g --offline --install-links ./package >/dev/null; exit 5";
    expect(await home.run(["shell", "--", "sh", "-c", install], { input: "token\n" })).toMatchObject({
      code: 5,
      stderr: expect.stringContaining("Every skill can use"),
    });
    model.reply(exec(`cat ~/login; my-tool; node -p 'require("my-tool").answer'; node main.mjs`), result);
    expect((await ask("Go.")).stdout).toBe("token\nran\n42\n42\n");
    expect(model.requests[0].system).not.toContain("needs my-tool");
    expect(model.requests[0].system).toContain("Commands run in a sandbox");
  });

  test.each(["bubblewrap", "Landlock"].filter((way) => available[way]))(
    "under %s, git commits as the user from a subfolder and in a worktree, and its hooks stay read-only",
    async (way) => {
      const { home, model } = await terminalWorld({ env: { NANOBOT_SANDBOXES: way } });
      home.write(".gitconfig", "[user]\nname = Anna Müller\nemail = anna@example.com\n[github]\ntoken = canary\n");
      home.write("app/src/a.txt", "a");
      const git = (...args: string[]) =>
        execFileSync("git", args, { cwd: home.path("app"), env: home.env as never, encoding: "utf8", stdio: "pipe" });
      for (const args of ["init -b main", "add .", "commit -m first", "worktree add ../tree"]) git(...args.split(" "));
      for (const [cwd, branch] of [
        ["app/src", "main"],
        ["tree/src", "tree"],
      ]) {
        const hooks = '"$(git rev-parse --git-common-dir)"/hooks/pre-commit';
        const script = `echo b > b.txt; git add .; git commit -qm second; git status -s; git config -l | grep -c canary; touch ${hooks}`;
        model.reply(exec(script), result);
        expect((await home.run(["agent", "-m", "Commit."], { cwd })).stdout).toMatch(/^0\ntouch.*Read-only/);
        expect(git("log", "-1", "--format=%s by %an %ae", branch)).toBe("second by Anna Müller anna@example.com\n");
      }
    },
  );

  test("a .git file that names another repository does not open it", async () => {
    const { home, model } = await terminalWorld();
    execFileSync("git", ["init", "-q", home.path("private")], { env: home.env as never });
    home.write("download/.git", `gitdir: ${home.path("private/.git")}\n`);
    model.reply(exec(`cat ${home.path("private/.git/HEAD")}`), result);
    expect((await home.run(["agent", "-m", "Look."], { cwd: "download" })).stdout).toContain("No such file");
  });
});
