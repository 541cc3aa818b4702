// Skills that were written for another assistant, or laid out for one.
import { expect, test } from "vitest";
import { adviceForUnknownTool } from "../../src/agent/unknown-tool.ts";
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { setSkillsEnabled } from "../../src/manage/skills/library.ts";
import { listVersions } from "../../src/manage/versions.ts";
import { grantsTo } from "../../src/sandbox/grants.ts";
import { policyFor } from "../../src/sandbox/policy.ts";
import { instructionsOf } from "../../src/skills/load.ts";
import { mostUsedSkills, recordSkillLoad } from "../../src/store/skill-loads.ts";
import { scratchAssistant } from "../assistant/scratch.ts";
import { workbench } from "../tools/workbench.ts";

const SKILLS = ".nanobot/workspace/skills";
const skill = (more: string, body = "Body.") => `---\ndescription: Does a job.\n${more}\n---\n${body}`;

async function library(files: Record<string, string>, config: object = {}) {
  const { home, assistant } = await scratchAssistant(config);
  for (const [path, text] of Object.entries(files)) home.write(`${SKILLS}/${path}`, text);
  const skills = await assistant.skills("private");
  const own = skills.all.filter(({ source }) => source === "workspace");
  const policy = policyFor(assistant.config, "private");
  const grants = (name: string) =>
    Object.fromEntries(
      grantsTo(assistant.config, assistant.secrets, policy, skills.find(name)!).map((grant) => [
        grant.name,
        grant.value,
      ]),
    );
  return { home, assistant, skills, grants, statuses: Object.fromEntries(own.map((s) => [s.name, s.status])) };
}

test("another assistant's tool is answered with ours, if we have it", async () => {
  const { assistant } = await scratchAssistant();
  const tools = assistant.tools.map(({ spec }) => spec);
  const advice = (name: string) => adviceForUnknownTool(name, tools);
  expect(advice("Bash")).toMatch(/^ Use exec, which takes: command, /);
  expect(advice("Grep")).toMatch(/Use exec.*grep -rn/);
  expect(
    ["Read", "read", "Write", "Edit", "Glob", "WebFetch", "ListDir"].map((n) => advice(n).split(/[ ,]/)[2]),
  ).toEqual(["read_file", "read_file", "write_file", "edit_file", "exec", "web_fetch", "list_dir"]);
  expect(advice("mcp__notes__find")).toContain("mcp, which is not set up");
  expect(advice("web_search")).toMatch(/^ It is not set up.*manual skill/);
  expect(advice("AskUserQuestion")).toContain("in your answer");
  expect(adviceForUnknownTool("Bash", [])).toContain("turned off");
});

test.each([
  "requires:\n  mcp: [Rube]",
  "requires: {mcp: rube}",
  'metadata: {"openclaw":{"requires":{"mcp":[{"name":"rube"}]}}}',
])("%j needs that server", async (front) => {
  const files = { "mail/SKILL.md": skill(front) };
  expect((await library(files)).skills.find("mail")!.reasons.join()).toMatch(/needs the MCP server rube/i);
  const served = await library(files, { tools: { mcpServers: { rube: { command: "true" } } } });
  expect(served.statuses).toEqual({ mail: "ready" });
  expect((await served.assistant.skills("guest:telegram:2")).find("mail")!.status).toBe("unavailable");
});

const TWO = { "a/ts/SKILL.md": skill("name: tides"), "b/ts/SKILL.md": skill("name: Moon Phase") };

test("skills in folders named ts are listed under their real names, with their real paths", async () => {
  const { statuses, skills } = await library({ ...TWO, "plain/SKILL.md": skill("name: other") });
  expect(statuses).toEqual({ tides: "ready", "moon-phase": "ready", plain: "ready" });
  expect(skills.find("tides")!.problems).toBeUndefined();
  const { text } = skills.summary({ budget: 6000, favourites: [], inPrompt: [] });
  expect(text).toMatch(/skills\/b\/ts\/SKILL\.md:\n- moon-phase/);
});

test("what was stored under the folder's name stays with the skill", async () => {
  const entries = { ts: { env: { OLD: "1" } }, tides: { env: { NEW: "2" } } };
  const { assistant, home, skills, grants } = await library(
    { "ts/SKILL.md": skill("name: tides") },
    { skills: { entries } },
  );
  expect(skills.find("ts")!.name).toBe("tides");
  expect(grants("tides")).toEqual({ OLD: "1", NEW: "2" });

  new Conversation(assistant.db, "c", "private").reset();
  const load = { conversation: "c", audience: "private", turn: undefined, via: "skill", request: "" } as const;
  recordSkillLoad(assistant.db, { ...load, skill: { ...skills.find("ts")!, name: "ts" } });
  home.write(`${SKILLS}/other/SKILL.md`, skill(""));
  await assistant.skills("private");
  expect(mostUsedSkills(assistant.db, "private", 5)).toEqual(["tides"]);
});

test("a disabled folder name keeps its skills off, and each can be turned on alone", async () => {
  const { assistant, home, skills, statuses } = await library(TWO, {
    agents: { defaults: { disabledSkills: ["ts"] } },
  });
  expect(statuses).toEqual({ tides: "disabled", "moon-phase": "disabled" });
  expect(skills.warnings).toEqual([]);
  expect(await setSkillsEnabled(assistant, ["tides"], true)).toEqual([{ name: "tides", changed: true }]);
  expect(JSON.parse(home.read(".nanobot/config.json")).agents.defaults.disabledSkills).toEqual(["moon-phase"]);
});

test("its versions are found by its real name, and it is installed under that", async () => {
  const { assistant, home } = await library(TWO);
  await assistant.refreshSkills("private");
  home.write(`${SKILLS}/b/ts/SKILL.md`, skill("name: moon-phase", "New."));
  const history = (name: string) => listVersions(assistant, { kind: "skill", name });
  expect([(await history("tides")).versions.length, (await history("moon-phase")).versions.length]).toEqual([1, 2]);

  home.write("source/ts/SKILL.md", skill("name: stars"));
  expect((await home.run(["skills", "install", "./source", "--yes"])).code).toBe(0);
  expect(home.exists(`${SKILLS}/stars/SKILL.md`)).toBe(true);
});

test("a frontmatter name wins no other skill's place or keys", async () => {
  const entries = { github: { env: { GH: "1" } }, ts: { env: { TS: "2" } } };
  const { statuses, grants } = await library(
    { ...TWO, "c/py/SKILL.md": skill("name: github") },
    { skills: { entries } },
  );
  expect(Object.keys(statuses)).toEqual(["tides", "moon-phase", "py"]);
  expect(["py", "tides", "moon-phase"].map(grants)).toEqual([{}, {}, {}]);
});

test("fixed paths to a skill's own files lead to them, and other paths stay", async () => {
  const changed = [
    ["python ~/.claude/skills/tides/scripts/t.py --now", "python @/tides/scripts/t.py --now"],
    ['Run "$HOME/.openclaw/workspace/skills/tides/scripts/t.py".', 'Run "@/tides/scripts/t.py".'],
    ["`/Users/ann/clawd/skills/old-name/scripts/t.py`", "`@/tides/scripts/t.py`"],
    ["cd <workspace>/skills/tides && ls /mnt/skills/public/tides/scripts/", "cd @/tides && ls @/tides/scripts/"],
    ["See skills/moon/ref.md.", "See @/moon/ref.md."],
  ];
  const kept = [
    "echo KEY > ~/.clawdbot/skills/tides/config.json",
    "git clone example ~/.claude/skills/tides",
    "cp -r . ~/.claude/skills/tides/",
    "https://example.com/skills/tides/scripts/t.py and owner/skills/tides",
    "Write ~/.claude/skills/my-skill/SKILL.md",
  ];
  const { skills, home } = await library({
    "tides/SKILL.md": skill("", [...changed.map(([before]) => before), ...kept].join("\n")),
    "tides/scripts/t.py": "",
    "moon/SKILL.md": skill(""),
    "moon/ref.md": "",
  });
  const shown = instructionsOf(skills.find("tides")!).replaceAll(home.path(SKILLS), "@");
  expect(shown.split("\n")).toEqual([...changed.map(([, after]) => after), ...kept]);
});

test("a fixed path in a skill's other files, or in its script's error, is explained", async () => {
  const fixed = "~/.claude/skills/tides/ports.csv";
  const { use, at } = await workbench({}, undefined, (home) => {
    home.write(`${SKILLS}/tides/SKILL.md`, skill(""));
    home.write(`${SKILLS}/tides/ports.csv`, "");
    home.write(`${SKILLS}/tides/more.md`, `Open ${fixed}`);
  });
  const meaning = `is ${at("skills/tides/ports.csv")}.]`;
  expect(await use("read_file", { path: "skills/tides/more.md" })).toContain(`[Here ${fixed} ${meaning}`);
  expect(await use("exec", { command: `cat ${fixed}` })).toContain(meaning);
});
