import { mkdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { withOwnNames } from "../../src/tools/define.ts";
import { workbench } from "./workbench.ts";

test("workdir, cwd and other spellings mean working_dir", async () => {
  const { use, at } = await workbench();
  mkdirSync(at("sub"));
  for (const key of ["workdir", "cwd", "workingDir"]) {
    expect(await use("exec", { command: "pwd", [key]: "sub" })).toBe(at("sub"));
  }
  expect(await use("exec", { command: "pwd", cwd: "sub", workdir: "sub", working_dir: null })).toBe(at("sub"));
  expect(await use("exec", { command: "pwd", cwd: "sub", working_dir: "." })).toMatch(/working_dir is given twice/);
});

test("an unknown argument stops the call, and the error lists the real ones", async () => {
  const { use, at, save } = await workbench();
  save("a.txt", "one");
  expect(await use("write_file", { path: "a.txt", content: "one two", append: false })).toBe(
    "Error: Not run: write_file has no argument append. It takes: path, content.",
  );
  expect(readFileSync(at("a.txt"), "utf8")).toBe("one");
  expect(await use("read_file", { path: "a.txt", ofset: 2 })).toContain("Did you mean offset?");
  expect(await use("read_file", { path: "a.txt", constructor: 1 })).toContain("no argument constructor");
  expect(await use("read_file", { path: "a.txt", unused: null })).toContain("one");
});

test("an edit in another assistant's words is checked and kept as a version like any other", async () => {
  const { use, save } = await workbench();
  save("skills/tea/SKILL.md", "---\nname: tea\ndescription: Brews tea.\n---\nBoil water.\n");
  const edit = {
    file_path: "skills/tea/SKILL.md",
    old_string: "description: Brews tea.",
    new_string: "description: [",
  };
  expect(await use("edit_file", edit)).toMatch(/^Edited [^]*\n\n[^]*tea/);
});

test("another assistant's process call becomes ours", () => {
  const spec = { name: "process", description: "", parameters: { properties: { action: {}, id: {}, text: {} } } };
  expect(withOwnNames(spec, { action: "poll", sessionId: "1" })).toEqual({ action: "output", id: "1" });
  expect(withOwnNames(spec, { action: "submit", sessionId: "1", data: "y" })).toEqual({
    action: "write",
    id: "1",
    text: "y",
  });
});
