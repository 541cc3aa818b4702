import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { delimiter } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { installService, planService, uninstallService } from "../../src/manage/service/service.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { call } from "../fakes/anthropic.ts";
import type { Home } from "../fakes/home.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { changed, until } from "../fakes/until.ts";
import { closing, telegramWorld } from "./world.ts";

const AWKWARD = `my "bot" 100% $HOME <&> it's\\`;

/** A PATH on which the supervisor is a stand-in that notes its arguments. The machine's own is not on it. */
function standIn(home: Home, program: string, script = "") {
  home.write(`bin/${program}`, `#!/bin/sh\necho "$*" >> "${home.dir}/calls"\n${script}`, 0o755);
  return [home.path("bin"), home.path(AWKWARD)].join(delimiter);
}

/** Starts a program that is not the bin itself. */
function launch([program, ...args]: string[], env: object) {
  const child = spawn(program, args, { env: { ...env }, stdio: ["ignore", "ignore", "pipe"] });
  const running = { pid: child.pid, stderr: "", exited: once(child, "close") };
  child.stderr.on("data", (text) => ((running.stderr += text), changed()));
  onTestFinished(async () => {
    child.kill();
    await running.exited;
  });
  return running;
}

describe.runIf(process.platform === "linux")("systemd", () => {
  /** The words of a setting, as systemd reads them. A specifier or a variable would not stay text. */
  const wordsOf = (unit: string, key: string): string[] =>
    new RegExp(`^${key}=(.*)`, "m")
      .exec(unit)[1]
      .match(/"(\\.|[^"\\])*"/g)
      .map((word) => JSON.parse(word).replace(key === "ExecStart" ? /[%$](.)/g : /%(.)/g, "$1"));

  test("the unit runs the bot with this shell's key and PATH, beside another bot's", async () => {
    const { model, home, chat, telegram } = await telegramWorld();
    const config = home.write(
      `${AWKWARD}/bot.json`,
      home.read(".nanobot/config.json").replace(telegram.token, "${TOKEN}"),
    );
    const env = { PATH: standIn(home, "systemctl"), TOKEN: telegram.token, UNRELATED_KEY: "unrelated" };
    const units = home.path(".config/systemd/user");

    const rehearsal = await home.run(["gateway", "install-service", "--dry-run", "-c", config], { env });
    expect([home.exists(units), home.exists("calls")]).toEqual([false, false]);
    const installed = await home.run(["gateway", "install-service", "-c", config], { env });
    expect(installed.stdout).toMatch(/ANTHROPIC_API_KEY.*TOKEN.* only you can read/);
    const [name] = readdirSync(units);
    const unit = home.read(`${units}/${name}`);
    expect(rehearsal.stdout).toBe(unit);
    expect(home.read("calls")).toBe(`--user daemon-reload\n--user enable ${name}\n--user restart ${name}\n`);
    for (const secret of [telegram.token, model.env.ANTHROPIC_API_KEY]) {
      expect(JSON.stringify([rehearsal, installed])).not.toContain(secret);
    }
    const variables = home.path(AWKWARD, "bot.state/service.env");
    expect(statSync(variables).mode & 0o777).toBe(0o600);
    expect(home.read(variables)).not.toContain("unrelated");

    expect(wordsOf(unit, "Environment")).toEqual([`PATH=${env.PATH}`]);
    launch(wordsOf(unit, "ExecStart"), { HOME: home.dir, PATH: env.PATH });
    model.reply("Up and running");
    chat.send("Are you there?");
    await chat.sees("Up and running");

    await home.run(["gateway", "install-service"], { env });
    expect(readdirSync(units)).toHaveLength(2);
    await home.run(["gateway", "uninstall-service", "-c", config], { env });
    expect([readdirSync(units), home.exists(variables)]).toEqual([["nanobot-ts.service"], false]);
    expect(home.read("calls")).toContain(`--user disable --now ${name}`);
  });

  test("a missing key, or a systemd that cannot be reached, is named", async () => {
    const { home } = await telegramWorld();
    const PATH = standIn(home, "systemctl", "echo Failed to connect to bus >&2; exit 1");
    const keyless = await home.run(["gateway", "install-service"], { env: { PATH, ANTHROPIC_API_KEY: undefined } });
    expect([keyless.code, home.exists(".config")]).toEqual([2, false]);
    expect(await home.run(["gateway", "install-service"], { env: { PATH } })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/not running.*Failed to connect to bus.*pm2/),
    });
  });
});

test("a launchd agent keeps awkward paths and values as text", () => {
  const home = scratchHome();
  const file = home.write(`${AWKWARD}/bot.json`, '{"providers": {"anthropic": {"apiKey": "${KEY}"}}}');
  const env = { PATH: standIn(home, "launchctl"), KEY: `${AWKWARD}\n\`id\`` };
  const config = loadConfig({ config: file }, env);
  const plan = planService(config, ["/bin/sh", "-c", 'printf "%s|%s" "$KEY" "$1"'], "darwin");
  installService(config, plan);

  const read = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
  const agent = JSON.parse(spawnSync("python3", ["-c", read, plan.file], { encoding: "utf8" }).stdout);
  expect(agent).toMatchObject({ Label: plan.name, RunAtLoad: true, EnvironmentVariables: { PATH: env.PATH } });
  const [program, ...args] = agent.ProgramArguments;
  expect(spawnSync(program, args, { env: {}, encoding: "utf8" }).stdout).toBe(`${env.KEY}|${file}`);
  expect(home.read("calls")).toMatch(/^bootout gui\/\d+ .*\nbootstrap gui\/\d+ .*LaunchAgents.*plist\n$/);

  expect([uninstallService(config, plan), uninstallService(config, plan)]).toEqual([true, false]);
  expect(home.exists(plan.file)).toBe(false);
});

test("two bots in one folder share nothing, and log JSON", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  const other = closing(await startTelegram({ token: "7000002:another-fake-token-for-tests-0000000" }));
  const second = home.write(".nanobot/work.json", JSON.stringify({ channels: { telegram: other.config } }));
  home.write(".nanobot/workspace/USER.md", "Keeps a walrus.");
  home.skill("walrus-care", "---\ndescription: Feed the walrus.\n---\nFish.");
  const bots = [await gateway(), home.start(["gateway", "--config", second, "--port", "0"])];

  model.reply("First bot");
  chat.send("The walrus is hungry");
  await chat.sees("First bot");
  model.reply(
    call("recall", { query: "hungry" }),
    call("read_file", { path: `${home.workspace}/USER.md` }),
    "Second bot",
  );
  other.direct().send("Hello");
  await other.direct().sees("Second bot");
  expect(model.requests[0].system).toMatch(/Keeps a walrus[^]*walrus-care/);
  expect(model.requests.at(-1).text).toContain("Access denied");
  expect(model.requests.at(-1).text).not.toContain("walrus");

  for (const bot of bots) {
    const { code, stdout, stderr } = await bot.kill();
    expect([code, stdout]).toEqual([0, ""]);
    const lines = stderr.trimEnd().split("\n");
    expect(lines.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ level: "info", msg: "gateway started" }),
    );
  }
});

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/tmp"]).status === 0;

describe.skipIf(!canMount)("on a small disk of its own (needs user namespaces)", () => {
  async function onDisk(mountOptions: string) {
    const world = await telegramWorld();
    const { home } = world;
    home.write("config.json", home.read(".nanobot/config.json"));
    const script = `mount -t tmpfs -o size=4m none .nanobot && cp config.json .nanobot && mount -o remount,${mountOptions} .nanobot`;
    const command = ["unshare", "-rm", "sh", "-c", `cd && ${script} && exec "$@"`, "sh", process.execPath, home.bin];
    return { ...world, running: launch([...command, "gateway"], home.env) };
  }

  test("when it is full, a message stays with Telegram, and is answered once there is room", async () => {
    const { model, home, chat, telegram, running } = await onDisk("rw");
    await telegram.connected();
    const ballast = `/proc/${running.pid}/root${home.path(".nanobot/ballast")}`;
    expect(() => writeFileSync(ballast, Buffer.alloc(4 * 2 ** 20))).toThrow(/ENOSPC/);

    const { update } = chat.send("Keep this");
    await until(() => /Cannot use the database .*Free some space/.test(running.stderr));
    expect(telegram.pending).toEqual([update]);

    model.reply("Kept");
    rmSync(ballast);
    await chat.sees("Kept");
    await until(() => telegram.pending.length === 0);
    expect(model.count()).toBe(1);
  });

  test("when it fills up during a turn, the turn goes on once there is room, and repeats nothing", async () => {
    const { model, home, chat, running } = await onDisk("rw");
    const onIt = (name: string) => `/proc/${running.pid}/root${home.path(".nanobot", name)}`;
    const fill = () => {
      expect(() => writeFileSync(onIt("ballast"), Buffer.alloc(4 * 2 ** 20))).toThrow(/ENOSPC/);
      return "A long answer. ".repeat(200);
    };
    model.reply(call("edit_file", { path: "runs.txt", old_text: "", new_text: "ran" }), fill);
    chat.send("Run it");
    await until(() => /Work is waiting.*Free some space/.test(running.stderr));
    const health = await fetch(/"health":"(.*?)"/.exec(running.stderr)![1]);
    expect([health.status, await health.json()]).toMatchObject([503, { database: { status: "full" } }]);

    rmSync(onIt("ballast"));
    await chat.sees("A long answer.");
    expect([model.count(), readFileSync(onIt("workspace/runs.txt"), "utf8").trim()]).toEqual([2, "ran"]);
  });

  test("when it is read-only, the gateway says so and takes no message", async () => {
    const { chat, telegram, running } = await onDisk("ro");
    const { update } = chat.send("Keep this");
    expect((await running.exited)[0]).toBe(1);
    expect(running.stderr).toMatch(/^Cannot use the database .*read-only.*writable/);
    expect(telegram.pending).toEqual([update]);
  });
});
