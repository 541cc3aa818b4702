import { randomBytes } from "node:crypto";
// Backups, snapshots and restores, through the bin.
import * as fs from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { extract, list } from "tar";
import { expect, test } from "vitest";
import { writeArchive } from "../../src/manage/backup/archive.ts";
import { connect, versionOf } from "../../src/store/database.ts";
import { pathRewriter } from "../../src/store/relocate.ts";
import { beginSnapshot, finishSnapshot, listSnapshots } from "../../src/store/snapshots.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { repo, type Home } from "../fakes/home.ts";
import { png } from "../fakes/images.ts";
import { call, echo, hang } from "../fakes/script.ts";
import { ALICE, BOB } from "../fakes/telegram.ts";
import { discordWorld, telegramWorld, terminalWorld } from "./world.ts";

const STATE = ".nanobot/config.state";
const snapshotsOf = (home: Home) => listSnapshots(home.path(STATE));

async function succeed(home: Home, ...args: string[]) {
  const { code, stdout, stderr } = await home.run(args);
  if (code !== 0) throw new Error(`${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** The files under a folder that hold a text. */
function filesHolding(folder: string, text: string) {
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => fs.readFileSync(file).includes(text));
}

test("a backup of a running gateway comes back whole in another home folder", async () => {
  const { model, home, chat, gateway, configure } = await telegramWorld();
  configure({ agents: { defaults: { workspace: home.workspace } } });
  const odd = `${"long name ".repeat(12)}/ünï 码.txt`;
  const large = randomBytes(9 * 2 ** 20 + 1);
  home.write(join(home.workspace, odd), "odd");
  home.write(join(home.workspace, "large.bin"), large);
  home.write(join(home.workspace, "run.sh"), "", 0o750);
  fs.symlinkSync("/usr/bin/env", join(home.workspace, "outward"));
  fs.symlinkSync(join(home.workspace, "run.sh"), join(home.workspace, "inward"));
  home.write(`${STATE}/service.env`, "KEY=1", 0o600);
  home.write(`${STATE}/audiences/private/home/.netrc`, "login");
  home.write(`${STATE}/audiences/private/tmp/scratch`, "passing");
  home.write(`${STATE}/audiences/guest_telegram_7/files/notes.md`, "a guest's");
  home.skill("tides", "---\ndescription: Tides.\n---\nOld table.");
  model.respond(echo);
  await gateway();
  chat.photo(png(20, 20), { caption: "my cat" });
  await chat.sees("re: ");
  home.skill("tides", "---\ndescription: Tides.\n---\nThe new table.");
  await succeed(home, "skills", "history", "tides");

  const said = await succeed(home, "backup");
  const archive = /Wrote (\S+)/.exec(said)![1];
  expect(said).toContain("holds your keys");
  expect(fs.statSync(archive).mode & 0o777).toBe(0o600);
  expect(await home.run(["restore", archive, "--yes"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("gateway is running"),
  });

  const other = scratchHome();
  Object.assign(other.env, model.env);
  await succeed(other, "restore", archive, "--yes");
  expect(other.read(join(other.workspace, odd))).toBe("odd");
  expect(fs.readFileSync(join(other.workspace, "large.bin")).equals(large)).toBe(true);
  expect(fs.statSync(join(other.workspace, "run.sh")).mode & 0o777).toBe(0o750);
  expect(["outward", "inward"].map((name) => fs.readlinkSync(join(other.workspace, name)))).toEqual([
    "/usr/bin/env",
    join(other.workspace, "run.sh"),
  ]);
  expect(
    ["service.env", "audiences/private/home/.netrc", "audiences/guest_telegram_7/files/notes.md"].map((file) =>
      other.read(`${STATE}/${file}`),
    ),
  ).toEqual(["KEY=1", "login", "a guest's"]);
  expect(other.exists(`${STATE}/audiences/private/tmp`)).toBe(false);
  expect(other.read(".nanobot/config.json")).toContain(other.workspace);

  await succeed(other, "skills", "rollback", "tides", "1");
  expect(other.read(".nanobot/workspace/skills/tides/SKILL.md")).toContain("Old table.");
  await succeed(other, "agent", "-m", "and now?", "-s", `telegram:${ALICE.id}`);
  const { text, body } = model.requests.at(-1)!;
  expect(JSON.stringify(body)).toContain(png(20, 20).toString("base64"));
  expect(text).toContain(`${other.workspace}/downloads/`);
  expect(text).not.toContain(home.dir);
});

test("a restore keeps what it replaces, replays nothing, and lets nobody back in", async () => {
  const { model, home, chat, telegram, gateway, configure } = await telegramWorld({
    config: { channels: { telegram: { allowFrom: [String(ALICE.id), "4444"] } } },
  });
  const bob = telegram.direct(BOB);
  const first = await gateway();
  bob.send("hello");
  await succeed(home, "pairing", "approve", /\w{4}-\w{4}/.exec((await bob.sees("pairing code")).text)![0]);
  model.reply(hang());
  chat.send("pay the rent");
  await first.until(() => model.count() === 1);
  await first.kill("SIGKILL");
  await succeed(home, "cron", "add", "-m", "Water the plants", "--name", "Plants", "--at", "+1h");
  await succeed(home, "cron", "add", "-m", "Hourly news", "--every", "1h");
  const db = connect(home.path(".nanobot/config.db"));
  db.exec("UPDATE jobs SET due_at = due_at - 7200000, job = json_set(job, '$.dueAt', due_at - 7200000)");
  db.exec("PRAGMA journal_mode = DELETE");
  db.close();
  await succeed(home, "backup", "b.tgz");

  await succeed(home, "pairing", "revoke", String(BOB.id));
  configure({ channels: { telegram: { allowFrom: [String(ALICE.id)] } } });
  home.write(join(home.workspace, "later.txt"), "written later");
  fs.truncateSync(home.path(".nanobot/config.db"));
  expect((await home.run(["restore", "b.tgz"])).stderr).toContain("--yes");
  expect(fs.statSync(home.path(".nanobot/config.db")).size).toBe(0);

  const said = await succeed(home, "restore", "b.tgz", "--yes");
  for (const words of ["message: pay the rent", /paused job: \w+ Plants/, `Bob (telegram:${BOB.id})`, "4444"]) {
    expect(said).toMatch(words);
  }
  expect(home.exists(join(home.workspace, "later.txt"))).toBe(false);
  expect(home.read(join(/kept in (\S+)/.exec(said)![1], "workspace/later.txt"))).toBe("written later");
  expect(home.read(".nanobot/config.json")).not.toContain("4444");

  model.respond(echo);
  await gateway();
  bob.send("me again");
  await telegram.until(() => bob.texts.filter((text) => text.includes("pairing code")).length === 2);
  chat.send("hi");
  await chat.sees("re: hi");
  expect(model.count()).toBe(2);
});

test.each(["readable", "emptied"])(
  "Discord messages since a snapshot are not answered again (database %s)",
  async (state) => {
    const { model, home, chat, discord, gateway } = await discordWorld();
    model.respond(echo);
    async function visit(text: string) {
      const running = await gateway();
      await discord.connected();
      chat.send(text);
      await chat.sees(`re: ${text}`);
      await running.kill();
      await discord.until(() => !discord.online);
    }
    await visit("one");
    fs.copyFileSync(home.path(".nanobot/config.db"), home.path("copy.db"));
    await visit("two");
    if (state === "emptied") fs.truncateSync(home.path(".nanobot/config.db"));
    await succeed(home, "restore", "copy.db", "--yes");
    await visit("three");
    expect(chat.texts).toEqual(["re: one", "re: two", "re: three"]);
  },
);

test("a restore does not make the agent's links the user's", async () => {
  const { model, home, ask } = await terminalWorld({ config: { tools: { exec: { sandbox: "off" } } } });
  for (const name of ["mine", "planted"]) {
    home.write(`elsewhere/${name}/SKILL.md`, "---\ndescription: A skill.\n---\nHi.");
  }
  fs.mkdirSync(join(home.workspace, "skills"), { recursive: true });
  fs.symlinkSync(home.path("elsewhere/mine"), join(home.workspace, "skills/mine"));
  model.reply(call("exec", { command: `ln -s ${home.path("elsewhere/planted")} skills/planted` }), "Done.");
  await ask("link it");
  await succeed(home, "backup", "b.tgz");
  await succeed(home, "restore", "b.tgz", "--yes");
  const skills = JSON.parse(await succeed(home, "skills", "list", "--json")) as { name: string; status: string }[];
  const isReady = (wanted: string) => skills.some(({ name, status }) => name === wanted && status === "ready");
  expect([isReady("mine"), isReady("planted")]).toEqual([true, false]);
});

test("a file that is damaged, cut short or no backup is refused, and nothing changes", async () => {
  const { model, home, ask } = await terminalWorld();
  model.respond(echo);
  await ask("hi");
  home.write(join(home.workspace, "data.bin"), randomBytes(300_000));
  await succeed(home, "backup", "b.tgz");
  const whole = fs.readFileSync(home.path("b.tgz"));
  const database = fs.readFileSync(home.path(".nanobot/config.db"));
  const names: string[] = [];
  list({ file: home.path("b.tgz"), sync: true, onReadEntry: ({ path }) => names.push(path) });
  expect(names).toContain("workspace/data.bin");
  extract({ file: home.path("b.tgz"), cwd: home.dir, sync: true }, ["nanobot-backup.json"]);

  const file = (path: string, text: string) => ({
    path,
    type: "File" as const,
    mode: 0o600,
    mtime: new Date(),
    size: text.length,
    content: [Buffer.from(text)],
  });
  const manifest = file("nanobot-backup.json", home.read("nanobot-backup.json"));
  const link = { path: "workspace", type: "SymbolicLink" as const, mode: 0o777, mtime: new Date(), linkpath: home.dir };
  const { signal } = new AbortController();
  await writeArchive(home.path("through-link"), [manifest, link, file("workspace/stray", "x")], signal);
  await writeArchive(home.path("upward"), [manifest, file("../stray", "x")], signal);
  home.write("cut", whole.subarray(0, -5000));
  home.write("flipped", Buffer.from(whole).fill(0, 200_000, 200_100));
  home.write("text", gzipSync("hello"));
  home.write("empty", "");
  home.write("torn.db", Buffer.from(database).fill(0, 8192, 12_288));

  for (const name of ["through-link", "upward", "cut", "flipped", "text", "empty", "torn.db"]) {
    const { code, stderr } = await home.run(["restore", name, "--yes"]);
    expect([name, code, stderr]).toEqual([name, 1, expect.stringMatching(/damaged/)]);
  }
  expect(fs.readFileSync(home.path(".nanobot/config.db")).equals(database)).toBe(true);
  expect([home.exists("stray"), fs.readdirSync(home.path(STATE, "snapshots"))]).toEqual([false, []]);
});

test("a backup overwrites only an earlier backup, and never goes where the agent reads", async () => {
  const { home } = await terminalWorld();
  home.write("thesis.txt", "years of work");
  fs.mkdirSync(home.workspace);
  await succeed(home, "backup", "b.tgz");
  await succeed(home, "backup", "b.tgz");
  for (const target of ["thesis.txt", home.workspace, "no/such/folder"]) {
    expect((await home.run(["backup", target])).code).toBe(2);
  }
  expect(home.read("thesis.txt")).toBe("years of work");
});

test("a restore waits for no program that has the database open: it names it", async () => {
  const { model, home } = await terminalWorld();
  await succeed(home, "backup", "b.tgz");
  model.reply(hang());
  const agent = home.start(["agent", "-m", "hi"]);
  await agent.until(() => model.count() === 1);
  expect((await home.run(["restore", "b.tgz", "--yes"])).stderr).toContain("Another program");
});

test("there is a snapshot before a migration and one a day, and a deleted conversation leaves them all", async () => {
  const { home, model, gateway } = await terminalWorld();
  model.respond(echo);
  await extract({ file: join(repo, "test/released-homes/format-5.tgz"), cwd: home.dir });
  await succeed(home, "sessions", "list");
  const before = connect(snapshotsOf(home)[0].path);
  expect(versionOf(before)).toBe(5);
  before.close();
  for (let start = 0; start < 2; start++) {
    const running = await gateway();
    await expect.poll(() => snapshotsOf(home).length, { timeout: 30_000 }).toBe(2);
    await running.kill();
  }
  expect(
    snapshotsOf(home)
      .map(({ kind }) => kind)
      .toSorted(),
  ).toEqual(["before-upgrade", "daily"]);
  await succeed(home, "restore", snapshotsOf(home).find(({ kind }) => kind === "before-upgrade")!.path, "--yes");
  expect(JSON.parse(await succeed(home, "skills", "history", "tides", "--json"))).toHaveLength(2);
  expect(filesHolding(home.path(STATE), "asleep")).toHaveLength(4);

  await succeed(home, "sessions", "delete", `telegram:${ALICE.id}`, "--yes");
  expect(filesHolding(home.dir, "asleep")).toEqual([]);
  expect(filesHolding(home.path(STATE), "herring")).toHaveLength(3);
});

test("snapshots are limited in number and in size, and the newest always stays", () => {
  const home = scratchHome();
  const add = (bytes: number) => {
    const copy = home.write(beginSnapshot(home.path(STATE), "daily"), "");
    fs.truncateSync(copy, bytes);
    finishSnapshot(home.path(STATE), copy);
    return snapshotsOf(home).map((snapshot) => snapshot.bytes);
  };
  for (let day = 1; day <= 7; day++) home.write(`${STATE}/snapshots/2020-01-0${day}T000000Z-daily.db`, "x".repeat(day));
  expect(add(100)).toEqual([100, 7, 6, 5, 4]);
  expect(add(3 * 2 ** 30)).toEqual([3 * 2 ** 30]);
});

test("only whole paths are mended, and the longest first", () => {
  const rewrite = pathRewriter([
    ["/home/al", "/Users/bo"],
    ["/home/al/ws", "/data"],
  ]);
  expect(rewrite("/home/al/ws/a /home/al/x, /home/al. /home/alice /mnt/home/al /home/al.bak")).toBe(
    "/data/a /Users/bo/x, /Users/bo. /home/alice /mnt/home/al /home/al.bak",
  );
});
