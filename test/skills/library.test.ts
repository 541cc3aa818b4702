import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { estimateTokens } from "../../src/domain/tokens.ts";
import { invocationsIn } from "../../src/skills/invocation.ts";
import { openSkillLibrary } from "../../src/skills/library.ts";
import { presentSkill } from "../../src/skills/load.ts";
import * as parser from "../../src/skills/parse.ts";
import { summarise } from "../../src/skills/summary.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

vi.mock("../../src/skills/parse.ts", { spy: true });

const skill = (description: string, more = "", body = "Body.") =>
  `---\ndescription: ${description}\n${more}\n---\n${body}`;
const SKILLS = ".nanobot/workspace/skills";

test("the first of several with one name wins, in the order of the roots, and the others say why not", async () => {
  const { home, assistant } = await scratchAssistant({ skills: { extraDirs: ["~/extra"] } }, "app");
  const roots = [
    SKILLS,
    ".nanobot/workspace/.agents/skills",
    "app/.nano-agent/skills",
    "app/.claude/skills",
    ".claude/skills",
    "extra",
  ];
  for (const root of roots) home.write(`${root}/memory/SKILL.md`, skill(root));

  const named = (await assistant.skills("private")).all.filter(({ name }) => name === "memory");
  expect(named.map(({ source }) => source)).toEqual([
    "workspace",
    "workspace",
    "project",
    "project",
    "home",
    "extra",
    "builtin",
  ]);
  expect(named.map(({ status }) => status)).toEqual(["ready", ...roots.map(() => "shadowed")]);
  expect(named[1].reasons[0]).toContain(named[0].path);
  expect(new Set((await assistant.skills("guest:telegram:2")).all.map(({ source }) => source))).toEqual(
    new Set(["workspace", "builtin"]),
  );
});

test("skills are found as people lay them out, and each mistake is listed with its fix", async () => {
  const { home, assistant } = await scratchAssistant({ agents: { defaults: { disabledSkills: [" Off ", "lowr"] } } });
  const files = {
    "category/deep/SKILL.md": skill("D", "name: other-name"),
    "repo/.claude/skills/cloned/SKILL.md": skill("D"),
    "repo/node_modules/dep/SKILL.md": skill("D"),
    "lower/skill.md": skill("D"),
    "off/SKILL.md": skill("D"),
    "needy/SKILL.md": skill("D", "requires: {bins: [sh, no-such-bin], env: [NO_KEY], os: [plan9]}"),
    "unclosed/SKILL.md": "---\ndescription: D",
    "notepad/SKILL.md.txt": skill("D"),
    "loose.md": skill("D"),
    "README.md": "About my skills",
    "huge/SKILL.md": "x".repeat(2 ** 20 + 1),
    "pipe/x": "",
  };
  for (const [path, text] of Object.entries(files)) home.write(`${SKILLS}/${path}`, text);
  execFileSync("mkfifo", [home.path(SKILLS, "pipe/SKILL.md")]);
  symlinkSync("nowhere", home.path(SKILLS, "dangling"));
  symlinkSync("..", home.path(SKILLS, "category/loop"));

  const skills = await assistant.skills("private");
  const own = skills.all
    .filter(({ source }) => source === "workspace")
    .map(({ name, status, reasons }) => [name, status, reasons.join("; ")]);
  expect(own).toEqual([
    ["deep", "ready", ""],
    ["dangling", "invalid", expect.stringContaining("link to something that is not there")],
    ["huge", "invalid", expect.stringContaining("the limit is 1 MB")],
    ["loose", "invalid", expect.stringContaining("needs a folder")],
    ["lower", "ready", ""],
    [
      "needy",
      "unavailable",
      "works only on plan9; needs no-such-bin installed; needs NO_KEY, which the owner gives with /secret needy NO_KEY VALUE",
    ],
    ["notepad", "invalid", expect.stringContaining("has SKILL.md.txt")],
    ["off", "disabled", expect.stringContaining("skills enable off")],
    ["pipe", "invalid", expect.stringContaining("not a regular file")],
    ["cloned", "ready", ""],
    ["unclosed", "invalid", expect.stringContaining("Line 1: The frontmatter never closes")],
  ]);
  expect(skills.warnings).toEqual([`disabledSkills names "lowr", which is no skill's folder. Did you mean lower?`]);
  expect([skills.find("Other_Name")?.name, skills.find("nothing")]).toEqual(["deep", undefined]);
});

test("one skill that is linked into two roots is one skill", async () => {
  const { home, assistant } = await scratchAssistant();
  home.write(".agents/skills/tides/SKILL.md", skill("D"));
  home.write(".claude/skills/README.md", "");
  symlinkSync("../../.agents/skills/tides", home.path(".claude/skills/tides"));
  expect((await assistant.skills("private")).all.filter(({ name }) => name === "tides")).toMatchObject([
    { status: "ready" },
  ]);
});

test("a warm start parses nothing, and an edit, a removal or a new program counts at once", async () => {
  const { home, assistant } = await scratchAssistant({ tools: { exec: { pathPrepend: "~/bin" } } });
  home.skill("tides", skill("Old.", "requires: {bins: [tide]}"));
  await assistant.skills("private");
  vi.mocked(parser.parseSkillFile).mockClear();

  const restarted = openSkillLibrary(assistant.config, assistant.secrets, assistant.db);
  const warm = await restarted("private");
  expect(warm.find("tides")).toMatchObject({ description: "Old.", status: "unavailable" });
  expect(await restarted("private")).toBe(warm);
  home.write("bin/tide", "", 0o755);
  expect((await restarted("private")).find("tides")?.status).toBe("ready");
  expect(parser.parseSkillFile).not.toHaveBeenCalled();

  home.skill("tides", skill("New."));
  expect((await restarted("private")).find("tides")?.description).toBe("New.");
  expect(parser.parseSkillFile).toHaveBeenCalledOnce();
  rmSync(home.path(SKILLS, "tides"), { recursive: true });
  expect((await restarted("private")).find("tides")).toBeUndefined();
});

test("loading fills the placeholders, runs nothing, names the files and shows small templates", async () => {
  const { home, assistant } = await scratchAssistant();
  const body = "{baseDir}/a ${CLAUDE_SKILL_DIR}/b ${CLAUDE_PLUGIN_ROOT}/skills/tides/c $ARGUMENTS $1 !`touch ran`";
  home.skill("tides", skill("D", "version: 2.0\nauthor: Ana", body));
  const files = {
    "scripts/go.sh": "script text",
    "templates/t.html": "<b>small</b>",
    "templates/big": "x".repeat(5000),
    ".env": "",
    "evals/evals.json": "",
  };
  for (const [path, text] of Object.entries(files)) home.write(`${SKILLS}/tides/${path}`, text);
  symlinkSync(home.write("secret", "canary"), home.path(SKILLS, "tides/templates/link"));

  const folder = home.path(SKILLS, "tides");
  expect(presentSkill((await assistant.skills("private")).find("tides")!, { args: "$& today" })).toBe(
    `Skill: tides (version 2.0, by Ana)
Folder: ${folder} (relative paths below start here)
Files: scripts/go.sh, templates/big, templates/link, templates/t.html

${folder}/a ${folder}/b ${folder}/c $& today $1 !\`touch ran\`

<file path="templates/t.html">
<b>small</b>
</file>`,
  );
});

test("/name and $name call a skill, while prices and variables stay text", async () => {
  const { home, assistant } = await scratchAssistant();
  for (const name of ["tides", "home", "100", "潮汐"]) home.skill(name, skill("D"));
  home.skill("inner", skill("D", "user-invocable: false"));
  const skills = await assistant.skills("private");
  const called = (text: string) => invocationsIn(text, skills).map(({ skill: { name }, via }) => `${via} ${name}`);

  expect(called("/tides tomorrow, with $home and $tides.")).toEqual(["command tides", "mention home"]);
  expect(called("用$tides查一下，再 $潮汐")).toEqual(["mention tides", "mention 潮汐"]);
  expect(called("/tides/x costs $100 in $HOME, a$tides, $inner")).toEqual([]);
});

test("the summary gives way step by step, keeps to its budget, and favours what is used", async () => {
  const { home, assistant } = await scratchAssistant();
  for (let n = 0; n < 199; n++) home.skill(`skill-${n}`, skill(`${"word ".repeat(80)}end${n}`));
  home.skill("zz-kiln", skill(`${"long ".repeat(178)}sourdough`));
  const skills = (await assistant.skills("private")).offered.filter(({ source }) => source === "workspace");
  const at = (budget: number, favourites: string[] = []) => {
    const summary = summarise(skills, budget, favourites);
    expect(estimateTokens(summary.text)).toBeLessThan(budget + 60);
    return summary;
  };

  expect(at(30_000)).toEqual({ text: expect.stringMatching(/sourdough$/) });
  expect(at(12_000).text).toMatch(/end0\n[^]*- zz-kiln: long[^\n]*…\n/);
  expect(at(6000)).toEqual({
    text: expect.stringMatching(/- zz-kiln\n\n.*search/),
    shortfall: expect.stringContaining("of 200 skills"),
  });
  expect(at(300).text).toMatch(/\d+ more skills are not listed/);
  expect(at(300).text).not.toContain("zz-kiln");
  expect(at(300, ["zz-kiln"]).text).toContain("- zz-kiln: long");
});
