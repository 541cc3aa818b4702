// What a skill writes into its own folder, and what is kept when the disk is nearly full.
import fs from "node:fs";
import { dirname } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { versionsOf } from "../../src/store/versions.ts";
import { rollBack } from "../../src/versions/restore.ts";
import { snapshotSkills, MAX_VERSIONS } from "../../src/versions/snapshot.ts";
import { findTrackedSkill } from "../../src/versions/tracked-items.ts";
import { describeOmissions } from "../../src/versions/tree.ts";
import { startBot } from "../assistant/schedule/bot.ts";
import { call } from "../fakes/script.ts";

const disk = vi.hoisted(() => ({ free: undefined as number | Error | undefined }));
vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  function statfsSync(path: string) {
    if (disk.free instanceof Error) throw disk.free;
    return disk.free === undefined ? real.statfsSync(path) : { bavail: disk.free, bsize: 1, blocks: 2 ** 30 };
  }
  return { ...real, statfsSync };
});
afterEach(() => void (disk.free = undefined));

const MB = 2 ** 20;
const manual = (body: string) => `---\ndescription: Reads the news. Use when asked for news.\n---\n${body}`;

async function world(files: Record<string, string> = {}) {
  const bot = await startBot({ tools: { exec: { sandbox: "off" } } });
  const folder = dirname(bot.home.skill("news", manual("One")));
  const write = (path: string, content: string | Buffer) => bot.home.write(`${folder}/${path}`, content);
  const keep = () => snapshotSkills(bot.config, bot.db, "edited");
  for (const [path, content] of Object.entries(files)) write(path, content);
  keep();
  return {
    folder,
    write,
    keep,
    read: (path: string) => bot.home.read(`${folder}/${path}`),
    versions: () => versionsOf(bot.db, folder),
    rollBack: (version?: string) => rollBack(bot.db, findTrackedSkill(bot.db, "news", bot.config), version),
    notices: () => bot.texts().filter((text) => text !== "ok"),
    /** Runs a command in the skill's folder, in a turn of its own, and gives its result. */
    async run(command: string) {
      bot.model.reply(call("exec", { command, working_dir: folder }), "ok");
      await bot.say("News?");
      return bot.model.requests.at(-1).lastToolResults[0].text;
    },
  };
}

test.each([
  ["last-seen.txt", ">", {}],
  ["last-seen.txt", ">", { "last-seen.txt": "0" }],
  ["scripts/state.json", ">", { "scripts/state.json": "0" }],
  ["anything.json", ">", {}],
  ["data/feed/today.md", ">", {}],
  ["expenses.csv", ">>", { "expenses.csv": "0\n" }],
  ["notes.md", ">>", { "notes.md": "0\n" }],
])("%s, written with %s, makes no version or notice, and outlives a rollback", async (path, redirect, files) => {
  const w = await world(files);
  w.write("SKILL.md", manual("Two"));
  for (const use of [1, 2, 3]) await w.run(`mkdir -p -m 700 ${dirname(path)}; echo ${use} ${redirect} ${path}`);
  expect([w.notices(), w.versions().length]).toEqual([[], 2]);

  const [data, { mode }] = [w.read(path), fs.statSync(dirname(`${w.folder}/${path}`))];
  expect(w.rollBack().warnings).toEqual([]);
  expect([w.read("SKILL.md"), w.read(path)]).toEqual([manual("One"), data]);
  expect(fs.statSync(dirname(`${w.folder}/${path}`)).mode).toBe(mode);
  expect(w.rollBack("1").changed).toBe(false);

  fs.rmSync(w.folder, { recursive: true });
  w.rollBack("1");
  expect(w.read(path)).toBe(data);
});

test("a file that a script keeps rewriting is told of once, and then counts as data", async () => {
  const w = await world({ "top.txt": "0", "run.sh": "echo $1 > top.txt" });
  for (const use of [1, 2, 3]) await w.run(`sh run.sh ${use}`);
  expect(w.notices()).toHaveLength(1);
});

test.each(["reference.md", "references/history.md", "scripts/cache.py", "prompt.txt", "data/cities.csv"])(
  "%s is part of the skill, however often it is edited",
  async (path) => {
    const w = await world({ [path]: "original" });
    for (const edit of [1, 2, 3]) await w.run(`echo ${edit} > ${path}`);
    expect(w.notices()).toHaveLength(3);
    w.rollBack("1");
    expect(w.read(path)).toBe("original");
  },
);

test("changes to other files do not push earlier instructions out of the history", async () => {
  const w = await world({ "top.txt": "original" });
  w.write("SKILL.md", manual("Two"));
  for (let use = 0; use < MAX_VERSIONS + 5; use++) {
    w.write("top.txt", `${use}.`);
    w.keep();
  }
  w.rollBack("1");
  expect(w.read("SKILL.md")).toBe(manual("One"));
});

test("on a nearly full disk a large file waits for space, and the instructions are still kept", async () => {
  const w = await world();
  disk.free = 5 * MB;
  w.write("assets/model.bin", Buffer.alloc(7 * MB));
  w.write("SKILL.md", manual("Two"));
  w.keep();
  expect(describeOmissions(w.versions()[0].tree, "news")).toEqual([
    "assets/model.bin is not kept: the disk is nearly full.",
  ]);
  disk.free = 1000 * MB;
  w.keep();
  expect(describeOmissions(w.versions()[0].tree, "news")).toEqual([]);
});

test("a command runs even when no version can be kept", async () => {
  const w = await world();
  w.write("assets/model.bin", "large");
  disk.free = new Error("EIO");
  expect(await w.run("rm assets/model.bin; echo Freed")).toMatch(/Freed[^]*No version could be kept/);
});
