import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { readProjectInstructions } from "../../src/context/project.ts";
import { policyFor } from "../../src/sandbox/policy.ts";
import { scratchAssistant } from "../assistant/scratch.ts";
import { terminalWorld } from "../e2e/world.ts";

async function inFolder(project: string, files: Record<string, string | Buffer>) {
  const { home, assistant } = await scratchAssistant({}, project);
  for (const [path, text] of Object.entries(files)) home.write(path, text);
  const read = (audience = "private") =>
    readProjectInstructions(policyFor(assistant.config, audience as never), assistant.config.paths.home).map(
      ({ text, warning }) => warning ?? text,
    );
  return { home, read };
}

test("each folder from the repository's top down gives one file, however it was saved", async () => {
  const { read } = await inFolder("code/app/web/src", {
    "code/AGENTS.md": "Above the repository",
    "code/app/.git/HEAD": "",
    "code/app/AGENTS.md": "Top",
    "code/app/CLAUDE.md": "@AGENTS.md",
    "code/app/web/AGENTS.md": "\n",
    "code/app/web/claude.md": Buffer.from("\ufeffWeb\r\nrules\r\n", "utf16le"),
  });
  expect(read()).toEqual(["Top", "Web\nrules"]);
  expect(read("guest:telegram:2")).toEqual([]);
});

test("a repository in the home folder is not the project's", async () => {
  const { read } = await inFolder("notes", { ".git/HEAD": "", "AGENTS.md": "Home", "notes/CLAUDE.md": "Notes" });
  expect(read()).toEqual(["Notes"]);
});

test("a link may lead to the repository's instructions, and to nothing else out of reach", async () => {
  const { home, read } = await inFolder("app/web", {
    "app/.git/HEAD": "",
    "app/docs/rules.md": "Top",
    "pay.md": "1",
  });
  symlinkSync("docs/rules.md", home.path("app/AGENTS.md"));
  symlinkSync("../../pay.md", home.path("app/web/AGENTS.md"));
  expect(read()).toEqual(["Top", expect.stringContaining("link to a file outside the project")]);
});

test("each project has its instructions and its own conversation", async () => {
  const { model, home } = await terminalWorld();
  home.write("a/site/AGENTS.md", "Indent with tabs.");
  home.write("b/site/index.html", "");
  model.reply("One", "Two", "Three", "Four");
  const ask = async (text: string, cwd?: string) =>
    JSON.parse((await home.run(["agent", "--json", "-m", text], { cwd })).stdout).session;

  const sessions = [await ask("first", "a/site"), await ask("second", "b/site"), await ask("third")];
  expect(sessions).toEqual([expect.stringMatching(/^cli:site-/), expect.stringMatching(/^cli:site-/), "cli:direct"]);
  expect(await ask("fourth", "a/site")).toBe(sessions[0]);

  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 1, 1, 3]);
  expect(model.requests.map(({ system }) => system.includes("Indent with tabs."))).toEqual([true, false, false, true]);
  expect((await home.run(["sessions", "show"], { cwd: "b/site" })).stdout).toContain("second");
});
