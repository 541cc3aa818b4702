// The tarball, unpacked outside the checkout with only its runtime dependencies beside it.
import { execFile } from "node:child_process";
import { cpSync, lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { call } from "../fakes/anthropic.ts";
import { createHome, repo } from "../fakes/home.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const exec = promisify(execFile);
const manifest = JSON.parse(readFileSync(join(repo, "package.json"), "utf8"));
const dependencies = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });
const scratch = createHome();
const installed = scratch.path("my apps/package");

beforeAll(async () => {
  for (const name of [...manifest.files, "LICENSE"]) {
    cpSync(name === "dist" ? dirname(scratch.bin) : join(repo, name), scratch.path("source", name), {
      recursive: true,
    });
  }
  // Some versions of npm run `prepare` even with --ignore-scripts.
  scratch.write("source/package.json", JSON.stringify({ ...manifest, scripts: {} }));
  const options = { cwd: scratch.dir, env: scratch.env };
  const { stdout } = await exec("npm", ["pack", "./source", "--offline", "--no-update-notifier", "--silent"], options);
  mkdirSync(dirname(installed));
  await exec("tar", ["-xzf", stdout.trim(), "-C", dirname(installed)], options);
  for (const name of dependencies) {
    mkdirSync(dirname(join(installed, "node_modules", name)), { recursive: true });
    symlinkSync(join(repo, "node_modules", name), join(installed, "node_modules", name));
  }
  symlinkSync(join(installed, manifest.bin.nanobot), scratch.path("nanobot"));
});
afterAll(() => scratch.remove());

test("the bin answers with its built-in skills and template", async () => {
  const { model, home } = await terminalWorld();
  const nanobot = async (...args: string[]) =>
    (await exec(scratch.path("nanobot"), args, { cwd: home.dir, env: home.env })).stdout;

  const skills = JSON.parse(await nanobot("skills", "list", "--json"));
  expect(skills.map(({ path }) => path).toSorted()).toEqual(
    readdirSync(join(repo, "builtin-skills")).map((name) => join(installed, "builtin-skills", name, "SKILL.md")),
  );
  model.reply(
    call("skill", { action: "get", name: "weather" }),
    call("read_file", { path: join(installed, "builtin-skills/manual/references/schedules.md") }),
    call("exec", { command: "echo $((6 * 7))" }),
    ({ lastToolResults }) => `It is ${lastToolResults[0].text}`,
  );
  expect(await nanobot("agent", "-m", "How warm is it?", "--yes")).toContain("It is 42");
  expect(model.requests[1].lastToolResults[0].text).toContain(join(installed, "builtin-skills", "weather"));
  expect(model.requests[2].lastToolResults[0].text).toContain("/cron pause");
  expect(home.read(".nanobot/workspace/SOUL.md")).toBe(readFileSync(join(repo, "workspace-template/SOUL.md"), "utf8"));
});

test("it takes under 60 MB with its dependencies, and the lock file names no registry", () => {
  const { packages } = JSON.parse(readFileSync(join(repo, "package-lock.json"), "utf8"));
  expect(Object.keys(packages).filter((path) => packages[path].resolved)).toEqual([]);

  const needed = Object.keys(packages).filter((path) => path && !packages[path].dev);
  const sizeOf = (path: string): number => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats?.size ?? 0;
    return readdirSync(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0);
  };
  const folders = [installed, ...needed.map((path) => join(realpathSync(repo), path))];
  expect(folders.reduce((sum, folder) => sum + sizeOf(folder), 0)).toBeLessThan(60e6);
});

test("pm2 restarts a crashed gateway, lets a turn finish at a stop, and gives up on a bad config", async () => {
  const { model, home, chat, telegram } = await telegramWorld();
  const env = { ...home.env, PM2_HOME: home.path("pm2"), PM2_DISCRETE_MODE: "1", PM2_DISABLE_VERSION_CHECK: "1" };
  const pm2 = async (args: string[], more = {}) =>
    (await exec(join(repo, "node_modules/.bin/pm2"), args, { cwd: home.dir, env: { ...env, ...more } })).stdout;
  const apps = async () => JSON.parse(await pm2(["jlist"]));
  // This ends only the daemon of this PM2_HOME.
  onTestFinished(() => pm2(["kill"]).then(() => {}));
  const start = ["start", join(installed, "ecosystem.config.cjs")];

  await pm2(start);
  await pm2(start, { NANOBOT_CONFIG: home.write("my bot/broken.json", "{") });
  await telegram.connected();
  process.kill((await apps())[0].pid, "SIGKILL");
  await telegram.until(() => telegram.callsTo("getMe").length > 1);

  const log = () => home.read("pm2/logs/nanobot-error-0.log");
  model.reply(() =>
    expect
      .poll(log, { timeout: 60_000 })
      .toContain("gateway stopping")
      .then(() => "Just in time"),
  );
  chat.send("Quick");
  await model.request(0);
  await pm2(["stop", "nanobot"]);
  expect(chat.texts).toEqual(["Just in time"]);

  expect((await apps()).map(({ pm2_env }) => pm2_env)).toMatchObject([
    { name: "nanobot", status: "stopped", restart_time: 1, exit_code: 0 },
    { name: expect.stringMatching(/my-bot-broken$/), restart_time: 0, exit_code: 2 },
  ]);
});
