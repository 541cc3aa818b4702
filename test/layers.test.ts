import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

function check(file: string, source: string) {
  const root = mkdtempSync(join(tmpdir(), "nanobot-layers-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(dirname(join(root, file)), { recursive: true });
  writeFileSync(join(root, file), source);
  return spawnSync(process.execPath, ["scripts/check-layers.mjs", root], { encoding: "utf8" });
}

test.each([
  ["store/a.ts", 'import { b } from "../cli/b.ts";', "store may not import cli/b.ts"],
  ["domain/a.ts", 'import type { B } from "../store/b.ts";', "domain may not import store/b.ts"],
  ["tools/a.ts", 'const b = await import("../manage/b.ts");', "tools may not import manage/b.ts"],
  ["assistant/history/a.ts", 'export { b } from "../turn/b.ts";', "assistant/history may not import"],
  ["gateway/a.ts", 'import { Api } from "grammy/web";', "only in channels/telegram/"],
  ["cli/a.ts", 'import { b } from "../store/b.ts";', "only types from store/b.ts"],
  ["misc/a.ts", "", "misc is no layer"],
])("the check of layers refuses %s with %s", (file, source, message) => {
  expect(check(file, source)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});

test("the check of layers accepts imports that point down", () => {
  const source = 'import { b } from "../history/b.ts";\nimport type { C } from "../../domain/c.ts";';
  expect(check("assistant/turn/a.ts", source)).toMatchObject({ status: 0, stderr: "" });
});
