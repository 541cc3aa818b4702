import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { commandRanBetween } from "../../src/store/command-times.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { versionsOf, versionsSize } from "../../src/store/versions.ts";
import { diffTrees } from "../../src/versions/diff.ts";
import { MAX_STORE_BYTES } from "../../src/versions/disk-budget.ts";
import { checkoutSkill, rollBack } from "../../src/versions/restore.ts";
import { snapshotSkills, MAX_VERSIONS } from "../../src/versions/snapshot.ts";
import { findTrackedSkill } from "../../src/versions/tracked-items.ts";
import { describeOmissions } from "../../src/versions/tree.ts";

function world() {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "nanobot-versions-")));
  fs.writeFileSync(join(dir, "config.json"), "{}");
  const config = loadConfig({ config: join(dir, "config.json") }, {});
  const db = openDatabase(IN_MEMORY);
  onTestFinished(() => (db.close(), fs.rmSync(dir, { recursive: true })));
  const folder = join(config.paths.workspace, "skills/tide");
  const at = (path: string) => join(folder, path);
  return {
    dir,
    config,
    db,
    folder,
    at,
    write(path: string, content: string | Buffer) {
      fs.mkdirSync(dirname(at(path)), { recursive: true });
      fs.writeFileSync(at(path), content);
    },
    read: (path: string) => fs.readFileSync(at(path), "utf8"),
    keep: () => snapshotSkills(config, db, "edited"),
    versions: () => versionsOf(db, folder),
    rollBack: (version?: string) => rollBack(db, findTrackedSkill(db, "tide", config), version),
    stored: () => db.all("SELECT bytes FROM contents").map(({ bytes }) => Buffer.from(bytes).toString()),
  };
}

function picture(path: string) {
  const stats = fs.lstatSync(path);
  if (stats.isSymbolicLink()) return `-> ${fs.readlinkSync(path)}`;
  if (stats.isFile()) return [stats.mode, fs.readFileSync(path, "hex")];
  return [stats.mode, fs.readdirSync(path).map((name) => [name, picture(join(path, name))])];
}

test("any state of a folder comes back exactly, from any other", () => {
  const leaf = fc.oneof(
    fc.record({ bytes: fc.uint8Array({ maxLength: 20 }), mode: fc.constantFrom(0o600, 0o666, 0o755, 0o444) }),
    fc.record({ link: fc.constantFrom("a", "../..", "nowhere") }),
  );
  const name = fc.constantFrom("a", "b c", ".env", "潮", "*");
  const folder = (inner) => fc.record({ inside: fc.dictionary(name, inner), mode: fc.constantFrom(0o700, 0o775) });
  const state = folder(fc.oneof(leaf, folder(leaf)));
  function build(path, node) {
    if (node.link) return fs.symlinkSync(node.link, path);
    if (node.bytes) fs.writeFileSync(path, node.bytes);
    else fs.mkdirSync(path, { recursive: true });
    for (const [inner, child] of Object.entries(node.inside ?? {})) build(join(path, inner), child);
    fs.chmodSync(path, node.mode);
  }
  const w = world();
  const property = fc.property(fc.array(state, { minLength: 2, maxLength: 3 }), (states) => {
    const kept = states.map((one) => {
      fs.rmSync(w.folder, { recursive: true, force: true });
      build(w.folder, one);
      w.write("SKILL.md", "Tides");
      w.keep();
      return [String(w.versions()[0].number), picture(w.folder)];
    });
    for (const [number, expected] of kept) {
      expect(w.rollBack(number).warnings).toEqual([]);
      expect(picture(w.folder)).toEqual(expected);
    }
    expect(fs.readdirSync(dirname(w.folder))).toEqual(["tide"]);
  });
  fc.assert(property, { seed: 8, numRuns: 20 });
});

test("a link is kept as a link: nothing is read through it, and nothing written", () => {
  const w = world();
  const diary = join(w.dir, "private/diary.txt");
  fs.mkdirSync(dirname(diary));
  fs.writeFileSync(diary, "Dear diary");
  w.write("SKILL.md", "Tides");
  w.write("notes/diary.txt", "Public notes");
  w.keep();
  fs.rmSync(w.at("notes"), { recursive: true });
  fs.symlinkSync(dirname(diary), w.at("notes"));
  fs.symlinkSync(diary, w.at("copy.txt"));

  w.rollBack();
  expect(w.read("notes/diary.txt")).toBe("Public notes");
  expect(new Set(w.stored())).toEqual(new Set(["Public notes", "Tides"]));

  w.rollBack();
  expect(fs.readlinkSync(w.at("copy.txt"))).toBe(diary);
  // The library must not take a restored link for one that the owner made.
  const { ctimeMs } = fs.lstatSync(w.at("notes"));
  expect(commandRanBetween(w.db, ctimeMs, ctimeMs)).toBe(true);

  fs.rmSync(w.folder, { recursive: true });
  fs.symlinkSync(dirname(diary), w.folder);
  w.rollBack("1");
  expect(fs.lstatSync(w.folder).isDirectory()).toBe(true);
  expect(fs.readdirSync(dirname(diary))).toEqual(["diary.txt"]);
  expect(fs.readFileSync(diary, "utf8")).toBe("Dear diary");

  fs.rmSync(dirname(w.folder), { recursive: true });
  fs.symlinkSync(dirname(diary), dirname(w.folder));
  expect(() => w.rollBack("1")).toThrow("leads through a link");
  expect(fs.readdirSync(dirname(diary))).toEqual(["diary.txt"]);
});

test("what is too large to keep is reported, and outlives every rollback", () => {
  const w = world();
  const large = Buffer.alloc(9 * 2 ** 20, "x");
  w.write("SKILL.md", "One");
  w.write("grown.csv", "small");
  w.keep();
  w.write("SKILL.md", "Two");
  w.write("data/model.bin", large);
  w.write("node_modules/left-pad/index.js", "pad");
  for (let n = 0; n < 2001; n++) w.write(`many/${n}`, "");
  w.keep();
  expect(describeOmissions(w.versions()[0].tree, "tide")).toEqual([
    "data/model.bin is not kept: it is over 8 MB.",
    "many/* is not kept: the skill has over 2000 files.",
  ]);

  expect(w.rollBack("1").warnings).toEqual([]);
  expect([w.read("SKILL.md"), w.read("node_modules/left-pad/index.js")]).toEqual(["One", "pad"]);
  expect(fs.statSync(w.at("data/model.bin")).size).toBe(large.length);
  expect(fs.readdirSync(w.at("many"))).toHaveLength(2001);

  w.write("grown.csv", large);
  const aside = /is in (.*)\.$/.exec(w.rollBack("1").warnings[0])[1];
  expect(w.read("grown.csv")).toBe("small");
  expect(fs.statSync(join(aside, "grown.csv")).size).toBe(large.length);
});

test("each content is stored once, and old versions make way", () => {
  const w = world();
  w.write("reference.md", "Tables");
  for (let n = 1; n <= MAX_VERSIONS + 5; n++) {
    w.write("SKILL.md", `Draft ${n}`);
    w.keep();
  }
  w.write("__pycache__/run.pyc", "cache");
  w.write("reference.md", "Tables");
  w.keep();
  expect(w.versions().map(({ number }) => number)).toEqual(Array.from({ length: MAX_VERSIONS }, (_, n) => 105 - n));
  expect(w.stored()).toHaveLength(MAX_VERSIONS + 1);
  const lists = w.versions().map(({ tree }) => JSON.stringify(tree));
  expect(versionsSize(w.db)).toBe([...w.stored(), ...lists].join("").length);

  w.db.run("UPDATE versions_size SET bytes = ?", MAX_STORE_BYTES);
  w.write("SKILL.md", "x".repeat(1000));
  w.keep();
  expect(w.versions().length).toBeLessThan(MAX_VERSIONS);
  expect(describeOmissions(w.versions()[0].tree, "tide")).toEqual([]);

  w.write("SKILL.md", "y".repeat(100_000));
  w.keep();
  expect(describeOmissions(w.versions()[0].tree, "tide")).toEqual([
    "SKILL.md is not kept: the versions have filled their 1024 MB.",
  ]);
  expect(w.rollBack().warnings).toEqual([expect.stringContaining("could not be kept")]);
  expect(w.read("SKILL.md")).toBe("x".repeat(1000));
});

test("a version is checked out by number, by its frontmatter version, or as the previous", () => {
  const w = world();
  let count = 0;
  const checkout = (version?: string, name = "tide") => {
    const folder = join(w.dir, `out-${count++}`);
    const { label } = checkoutSkill(w.config, w.db, name, version, folder);
    return [label, fs.readFileSync(join(folder, "SKILL.md"), "utf8").split("\n").at(-1)];
  };
  for (const [version, body] of [
    ["2", "A"],
    ["1.10", "B"],
    ["1.10", "C"],
    ["3.0", "D"],
  ]) {
    w.write("SKILL.md", `\ufeff---\r\nversion: ${version}\r\n---\r\n${body}`);
    w.keep();
  }
  const other = { ...w.config, paths: { ...w.config.paths, workspace: join(w.dir, "other") } };
  fs.cpSync(w.folder, join(other.paths.workspace, "skills/tide"), { recursive: true });
  snapshotSkills(other, w.db, "edited");
  expect(checkout()).toEqual(["version 3 (1.10)", "C"]);
  expect(checkout("1.10", "TIDE")).toEqual(["version 3 (1.10)", "C"]);
  expect(checkout("2")).toEqual(["version 2 (1.10)", "B"]);
  expect(checkout("v2")).toEqual(["version 1 (2)", "A"]);
  expect(() => checkout("9")).toThrow("Those that are kept: 4, 3, 2, 1.");
  expect(() => checkout("1", "tied")).toThrow("No versions of tied");
  expect(() => checkoutSkill(w.config, w.db, "tide", "1", w.dir)).toThrow("is not empty");
  fs.rmSync(w.folder, { recursive: true });
  w.keep();
  expect(() => checkout("5")).toThrow("is its removal");
});

test("a diff tells of modes, links and binary files in a line each", () => {
  const w = world();
  w.write("SKILL.md", "Tides\n");
  w.write("run.sh", "true\n");
  fs.chmodSync(w.at("run.sh"), 0o644);
  w.keep();
  fs.chmodSync(w.at("run.sh"), 0o755);
  fs.symlinkSync("run.sh", w.at("go"));
  w.write("logo.png", Buffer.from([137, 0, 1]));
  fs.chmodSync(w.at("logo.png"), 0o644);
  w.keep();
  const [after, before] = w.versions();
  expect(diffTrees(w.db, before.tree, after.tree, "tide").split("\n")).toEqual([
    "go: nothing -> a link to run.sh",
    "logo.png: nothing -> 3 bytes, mode 644 (not UTF-8 text, so no lines are shown)",
    "run.sh: 5 bytes, mode 644 -> 5 bytes, mode 755",
  ]);
});
