import { execFileSync } from "node:child_process";
import { chmodSync, statSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { cutPage } from "../../src/tools/paging.ts";
import { workbench } from "./workbench.ts";

test("a text file reads the same however it was saved, and other things are refused with the cause", async () => {
  const { use, save, at } = await workbench();
  const forms = ["één\n二\n", "\ufefféén\r\n二\r\n", Buffer.from("\ufefféén\r\n二\r\n", "utf16le")];
  for (const form of forms) expect(await use("read_file", { path: save("f.txt", form) })).toBe("één\n二\n");

  execFileSync("mkfifo", [at("pipe")]);
  expect(await use("read_file", { path: "pipe" })).toContain("not a regular file");
  expect(await use("read_file", { path: save("blob", Buffer.from([1, 0, 2])) })).toContain("is not text");
  expect(await use("read_file", { path: "none" })).toBe("Error: There is no file none.");
  expect(await use("read_file", { path: 7, offset: -1 })).toMatch(/Invalid arguments.*path.*offset/);
  expect(await use("read_file", { path: "f.txt", offset: "2", limit: null })).toBe("二\n\n[Lines 2-2 of 2.]");
});

test.each([
  ["many lines", "a log line\n".repeat(900_000)],
  ["one line", "字".repeat(1_700_000)],
])("paging reaches the end of a large file of %s", async (_, content) => {
  const { use, save } = await workbench();
  const first = await use("read_file", { path: save("big.log", `${content}MARKER`) });
  expect(first.length).toBeLessThan(16_000);
  expect(await use("read_file", { path: "big.log", offset: Number(/ of (\d+)/.exec(first)![1]) })).toContain("MARKER");
});

test("a very large file is read only as far as the page, and its last page still ends it", async () => {
  const { use, save } = await workbench();
  const path = save("huge.log", `${`${"a".repeat(999)}\n`.repeat(68_000)}MARKER`);
  expect(await use("read_file", { path, limit: 2 })).toMatch(/\[Lines 1-2 of a file too large to count.*offset=3\.]$/);
  expect(await use("read_file", { path, offset: 68_001 })).toBe("MARKER\n[Lines 68001-68001 of 68001.]");
});

test("the pages of any text add up to the text, wherever the chunks are cut", async () => {
  const texts = fc
    .array(fc.constantFrom("a", "\n", "字", "🙂", "long line ".repeat(4)), { maxLength: 60 })
    .map((parts) => parts.join(""));
  await fc.assert(
    fc.asyncProperty(texts, fc.nat(), async (text, cut) => {
      const bytes = Buffer.from(text);
      const chunks = [bytes.subarray(0, cut % (bytes.length + 1)), bytes.subarray(cut % (bytes.length + 1))];
      let whole = "";
      for (let page = { last: 0, total: 1, text: "" }; page.last < page.total; whole += page.text) {
        page = await cutPage(chunks, { offset: page.last + 1, limit: Infinity, maxBytes: 32 });
      }
      expect(whole).toBe(text);
    }),
    { seed: 1 },
  );
});

test("long output keeps its head and tail, and the rest can be read back", async () => {
  const { use } = await workbench();
  const output = await use("exec", { command: "seq 100000" });
  expect(output).toMatch(/^1\n2\n[^]*left out[^]*\n100000$/);
  expect(output.length).toBeLessThanOrEqual(16_000);
  expect(await use("read_file", { path: / in (\S+\.txt)/.exec(output)![1], offset: 50_000, limit: 1 })).toMatch(
    /^50000\n/,
  );
});

test("a command has a deadline and no terminal to wait on, and its exit code is told", async () => {
  const { use } = await workbench();
  expect(await use("exec", { command: "sleep 600", timeout: 0.1 })).toContain("Timed out after 0.1 s");
  expect(await use("exec", { command: "read answer; echo no input >&2; exit 3" })).toBe("Error: no input\nExit code 3");
  expect(await use("exec", { command: `echo ${"x".repeat(200_000)}` })).toContain("write_file");
  expect(await use("exec", { command: "basename $PWD", working_dir: "memory" })).toBe("memory");
});

test("an edit changes only what it names", async () => {
  const { home, use, save, at } = await workbench();
  chmodSync(save("run.sh", "\ufeffone\r\ntwo\r\ntwo\r\n"), 0o775);
  expect(await use("edit_file", { path: "run.sh", old_text: "two", new_text: "2" })).toContain("2 times");
  expect(await use("edit_file", { path: "run.sh", old_text: "three", new_text: "3" })).toContain("not in the file");
  await use("edit_file", { path: "run.sh", old_text: "one\ntwo", new_text: "$&\n2" });
  await use("edit_file", { path: "run.sh", old_text: "", new_text: "end\n" });
  expect(home.read(at("run.sh"))).toBe("\ufeff$&\r\n2\r\ntwo\r\nend\r\n");
  expect(statSync(at("run.sh")).mode & 0o777).toBe(0o775);
  expect(
    await use("edit_file", { path: save("old.txt", Buffer.from("café x", "latin1")), old_text: "x", new_text: "y" }),
  ).toContain("is not UTF-8");
});

test("a file is not overwritten blindly", async () => {
  const { home, use, save, at } = await workbench();
  const write = (content: string) => use("write_file", { path: "notes.md", content });
  save("notes.md", "A");
  expect(await write("B")).toContain("you have not read it");
  await use("read_file", { path: "notes.md" });
  save("notes.md", "A\nC");
  expect(await write("A\nB")).toContain("has changed since you read it");
  await use("read_file", { path: "notes.md" });
  await write("C\nB\nA");
  expect(home.read(at("notes.md"))).toBe("C\nB\nA");
});

test("no path or link leads a write or a listing out of the workspace", async () => {
  const { home, use, at, save } = await workbench();
  symlinkSync(home.path("new.txt"), at("dangling"));
  symlinkSync(home.dir, at("out"));
  for (const path of ["dangling", "out/a/b", "../config.json", "~/.bashrc"]) {
    expect(await use("write_file", { path, content: "x" })).toContain("Access denied");
  }
  expect([home.exists("new.txt"), home.exists("a")]).toEqual([false, false]);
  save("node_modules/x/y", "");
  expect(await use("list_dir", { path: ".", recursive: true })).toMatch(
    /memory\/\nmemory\/MEMORY\.md\nnode_modules\/\nout\nskills\/$/,
  );
});
