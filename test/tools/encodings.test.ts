import { readFileSync, statSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { plainForm, savedForm } from "../../src/lib/text/saved-form.ts";
import { editConfig } from "../../src/store/config-file.ts";
import { scratchHome } from "../assistant/scratch.ts";
import { terminalWorld } from "../e2e/world.ts";
import { workbench } from "./workbench.ts";

const latin1 = (text: string) => Buffer.from(text, "latin1");
const utf16le = (text: string) => Buffer.from(text, "utf16le");
const gbk = (text: string) => latin1(text.replace("你好", "\xc4\xe3\xba\xc3").replace("元", "\xd4\xaa"));

test.each([
  ["UTF-8 with a BOM and CRLF", (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`), undefined],
  ["UTF-16LE", (text: string) => utf16le(`\ufeff${text.replaceAll("\n", "\r\n")}`), undefined],
  ["UTF-16BE", (text: string) => utf16le(`\ufeff${text}`).swap16(), undefined],
  ["UTF-16 with no BOM", utf16le, "utf-16le"],
  ["old Mac line ends", (text: string) => Buffer.from(text.replaceAll("\n", "\r")), undefined],
  ["Windows-1252", (text: string) => latin1(text.replaceAll("€", "\x80").replaceAll("\n", "\r\n")), "latin1"],
])("a file in %s stays so through an edit, an append and a write", async (_, saved, encoding) => {
  const { use, save } = await workbench();
  const path = save("costs.csv", saved("Name;Sum\nMüller;12 €\n"), 0o640);
  expect(await use("read_file", { path, encoding })).toBe("Name;Sum\nMüller;12 €\n");
  await use("edit_file", { path, old_text: "Sum\nMüller;12", new_text: "Sum\nMöller;13" });
  await use("edit_file", { path, old_text: "", new_text: "Bär;1 €\n" });
  expect(readFileSync(path)).toEqual(saved("Name;Sum\nMöller;13 €\nBär;1 €\n"));
  await use("write_file", { path, content: "Name\nÄ €\n" });
  expect(readFileSync(path)).toEqual(saved("Name\nÄ €\n"));
  expect(statSync(path).mode & 0o777).toBe(0o640);
});

test("an undeclared encoding is never guessed, and what it cannot hold is refused", async () => {
  const { use, save } = await workbench();
  const path = save("a.txt", gbk("你好 1\n"));
  expect(await use("read_file", { path })).toMatch(/a\.txt is not UTF-8.*encoding/);
  expect(await use("write_file", { path, content: "x" })).toContain("is not UTF-8");
  expect(await use("read_file", { path, encoding: "klingon" })).toContain('no encoding "klingon"');
  expect(await use("read_file", { path, encoding: "GBK" })).toBe("你好 1\n");
  expect(await use("edit_file", { path, old_text: "1", new_text: "1 🙂" })).toContain('cannot hold "🙂" (U+1F642)');
  await use("edit_file", { path, old_text: "1", new_text: "2 元" });
  expect(readFileSync(path)).toEqual(gbk("你好 2 元\n"));
  expect(await use("read_file", { path })).toBe("你好 2 元\n");

  // Once it has been converted, the old encoding no longer applies.
  save("a.txt", "你好");
  expect(await use("read_file", { path })).toBe("你好");
  expect(await use("read_file", { path, encoding: "windows-1252" })).toContain('use encoding="utf-8"');
});

test("a page is read and saved in the encoding that it declares", async () => {
  const { use, save } = await workbench();
  const path = save("a.html", gbk('<meta charset="gbk">你好'));
  expect(await use("read_file", { path })).toBe('<meta charset="gbk">你好');
  await use("edit_file", { path, old_text: "好", new_text: "好元" });
  expect(readFileSync(path)).toEqual(gbk('<meta charset="gbk">你好元'));
  await use("edit_file", { path, old_text: "gbk", new_text: "utf-8" });
  expect(readFileSync(path, "utf8")).toBe('<meta charset="utf-8">你好元');
  const xml = '<?xml version="1.0" encoding="ISO-8859-1"?><a>Bär</a>';
  expect(await use("read_file", { path: save("a.xml", latin1(xml)) })).toBe(xml);
});

test("a streamed file is decoded as strictly as a small one", async () => {
  const { use, save } = await workbench();
  const lines = "ä line of a log\r\n".repeat(500_000);
  const path = save("big.log", latin1(`${lines}Bär`));
  expect(await use("read_file", { path })).toContain("is not UTF-8");
  const last = "Bär\n[Lines 500001-500001 of 500001.]";
  expect(await use("read_file", { path, offset: 500_001, encoding: "cp1252" })).toBe(last);
  expect(await use("read_file", { path: save("big.log", utf16le(`\ufeff${lines}Bär`)), offset: 500_001 })).toBe(last);
});

test("with mixed line ends, text matches as it was read, and each line keeps its own", async () => {
  const { home, use, save } = await workbench();
  const path = save("cells.csv", 'a,"one\ntwo"\r\nb,3\r\nc,4\r\n');
  await use("edit_file", { path, old_text: 'one\ntwo"\nb', new_text: '1\n2"\nB' });
  await use("edit_file", { path, old_text: "", new_text: "d,5\n" });
  expect(home.read(path)).toBe('a,"1\n2"\r\nB,3\r\nc,4\r\nd,5\r\n');
  await use("read_file", { path });
  await use("write_file", { path, content: 'x,y\na,"1\n2"\nB,3\nd,6\n' });
  expect(home.read(path)).toBe('x,y\r\na,"1\n2"\r\nB,3\r\nd,6\r\n');
});

test("any text reads back as it was written, and an unchanged one is saved byte for byte", () => {
  const of = (...parts: string[]) => fc.array(fc.constantFrom(...parts)).map((chosen) => chosen.join(""));
  const holds = (original: string, text: string) => {
    expect(savedForm(plainForm(original), original)).toBe(original);
    expect(plainForm(savedForm(text, original))).toBe(text);
  };
  fc.assert(fc.property(of("a", "b", "\n", "\r\n", "\r"), of("a", "b", "\n"), holds), { seed: 1, numRuns: 2000 });
});

test("a command's output that is not UTF-8 is marked, and its garbled form is not saved", async () => {
  const { use } = await workbench();
  expect(await use("exec", { command: String.raw`printf 'B\344r'` })).toMatch(/^B\ufffdr\n\[This output is not UTF-8/);
  expect(await use("exec", { command: "printf Bär" })).toBe("Bär");
  expect(await use("write_file", { path: "copy.txt", content: "B\ufffdr" })).toContain("Not written");
});

test.each([latin1, (text: string) => utf16le(`\ufeff${text}`)])(
  "a file that is sent is masked in its own encoding",
  async (saved) => {
    const key = "sk-test-0a1b2c3d4e5f6a7b8c9d";
    const { use, save, posts } = await workbench({ providers: { openai: { apiKey: key } } });
    await use("message", { content: "", media: [save("keys.txt", saved(`Bär: ${key}`))] });
    expect(posts).toMatchObject([{ file: { bytes: saved("Bär: [secret:openai.apiKey]") } }]);
  },
);

test("the config keeps its form when it is edited, and one in an older encoding is named", () => {
  const home = scratchHome();
  const saved = (text: string) => utf16le(`\ufeff${text.replaceAll("\n", "\r\n")}`);
  const file = home.write(".nanobot/config.json", saved('{\n  // Bär\n  "gateway": {\n    "port": 1\n  }\n}\n'));
  editConfig({ config: file, state: home.path(".nanobot/config.state") }, { "gateway.port": 2 });
  expect(readFileSync(file)).toEqual(saved('{\n  // Bär\n  "gateway": {\n    "port": 2\n  }\n}\n'));

  home.write(".nanobot/config.json", latin1("{\n// Bär\n}"));
  const message = `Cannot read the config ${file}: it is not UTF-8 text (see line 2). Save it as UTF-8.`;
  expect(() => loadConfig({}, {})).toThrow(message);
  expect(() => editConfig({ config: file, state: home.path(".nanobot/config.state") }, { "gateway.port": 2 })).toThrow(
    message,
  );

  home.write(".nanobot/config.json", "```json\n{}\n```");
  expect(() => loadConfig({}, {})).toThrow("the lines of ``` around it are not JSON");
});

test("the user is told of piped input, a workspace file or a skill that is not UTF-8", async () => {
  const { home, model, ask } = await terminalWorld();
  const piped = await home.run(["agent", "-m", "Sum it"], { input: latin1("Bär") as never });
  expect([piped.code, piped.stderr]).toEqual([2, expect.stringMatching(/piped input is not UTF-8.*iconv/)]);

  home.write(`${home.workspace}/USER.md`, latin1("Name: Bär"));
  home.write(`${home.workspace}/SOUL.md`, utf16le("Be kind"));
  home.write(`${home.workspace}/skills/tides/SKILL.md`, latin1("---\ndescription: Marées\n---\n"));
  model.reply("Hello");
  const { stderr } = await ask("hi");
  expect(stderr).toMatch(/USER\.md is not UTF-8 text \(see line 1\)\. Save it as UTF-8/);
  expect(stderr).toMatch(/SOUL\.md is not text, or is UTF-16/);
  expect(model.requests[0].text).not.toMatch(/\ufffd|\0/);
  expect((await home.run(["skills", "doctor", "tides"])).stdout).toContain("SKILL.md is not UTF-8");
});
