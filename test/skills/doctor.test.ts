import { expect, test } from "vitest";
import { diagnoseMissing } from "../../src/skills/doctor-missing.ts";
import { standingFor } from "../../src/skills/doctor-question.ts";
import { diagnose, type Finding } from "../../src/skills/doctor.ts";
import { summarise } from "../../src/skills/summary.ts";
import { scratchAssistant } from "../assistant.ts";

const GOOD = "description: Tide times for a beach. Use when asked about high or low water.";
const skill = (front: string, body = "Look it up.") => `---\n${front}\n---\n${body}\n`;
const lines = (findings: Finding[]) =>
  findings.map(({ step, level, message, fix }) => `${step} ${level}: ${message} => ${fix}`).join("\n");

test("each fault is reported in its step, with its fix", async () => {
  const { home, assistant } = await scratchAssistant({ agents: { defaults: { disabledSkills: ["off"] } } });
  const put = (path: string, text: string) => home.write(`${home.workspace}/skills/${path}`, text);
  put("fine/scripts/go.sh", "");
  put("txt/SKILL.md.txt", skill(GOOD));
  put("loose.md", skill(GOOD));
  put("queries/evals/eval_queries.json", "[{");
  put("tasks/evals/evals.json", '{"evals": [{"id": 1}]}');
  const illustrations =
    "Run scripts/go.sh. Save it as assets/out.png, see https://a.test/scripts/x.js or e.g. `scripts/y.py`, scripts/*.sh";
  const cases: Record<string, [markdown: string | null, expected: RegExp]> = {
    fine: [skill(GOOD, illustrations), /^$/],
    chinese: [skill("description: 查询潮汐。当用户问涨潮时使用。"), /^$/],
    txt: [null, /^path error: The folder has SKILL.md.txt but no SKILL.md. => Rename it to SKILL.md.$/],
    loose: [null, /^path error: A skill needs a folder of its own. => Move it to .*SKILL.md/],
    off: [skill(GOOD), /^path error: It is disabled. => .*nanobot skills enable off$/],
    unclosed: [`---\n${GOOD}\n`, /^frontmatter error: Line 1: The frontmatter never closes. => Add a line/],
    colon: [
      skill("name: colon\ndescription: Tides. Use when: asked about surf"),
      /^frontmatter warning: Line 3: .* quotes/,
    ],
    thin: [
      skill("description: Helps with many different kinds of documents"),
      /^frontmatter warning: .*too thin.* => .*Use when/,
    ],
    nobody: [skill(`${GOOD}\ndisable-model-invocation: true\nuser-invocable: false`), /^frontmatter error: Neither/],
    program: [
      skill(`${GOOD}\nrequires: {bins: [no-such-tide]}`),
      /^environment error: It needs no-such-tide .* => .*pathAppend/,
    ],
    variable: [
      skill(`${GOOD}\nrequires: {env: [TIDE_KEY]}`),
      /^environment error: .*"variable":{"env":{"TIDE_KEY":"\${TIDE_KEY}"/,
    ],
    absent: [
      skill(GOOD, "Run {baseDir}/go.py.\nSee [more](./references/潮汐.md)."),
      /^environment error: Line 4 refers to go.py,.*\nenvironment error: Line 5 refers to references\/潮汐.md,/,
    ],
    queries: [skill(GOOD), /^environment error: .*eval_queries.json: it is not valid JSON.* => Write a list/],
    tasks: [skill(GOOD), /^environment error: .*evals.json: .*prompt/],
  };
  for (const [name, [markdown]] of Object.entries(cases)) if (markdown) home.skill(name, markdown);
  home.write(".claude/skills/fine/SKILL.md", skill(GOOD));

  const skills = await assistant.skills("private");
  for (const [name, [, expected]] of Object.entries(cases)) {
    expect(lines(diagnose(skills.find(name)!)), `in ${name}`).toMatch(expected);
  }
  const shadowed = skills.all.find(({ status }) => status === "shadowed")!;
  expect(lines(diagnose(shadowed))).toMatch(/^path error: It is shadowed: .*workspace\/skills\/fine.* => Rename one.$/);
});

test("a name that matches nothing leads to the misplaced folder, or to a near name", async () => {
  const { home, assistant } = await scratchAssistant();
  home.write(".nanobot/skills/tides/SKILL.md", skill(GOOD));
  home.write(`${home.workspace}/Surf.md`, skill(GOOD));
  home.skill("outer", skill(GOOD));
  home.skill("outer/inner", skill(GOOD));
  const skills = await assistant.skills("private");
  const missing = (name: string) => lines(diagnoseMissing(assistant.config, skills, name));

  expect(missing("tides")).toContain(`nanobot skills install "${home.path(".nanobot/skills/tides")}"`);
  expect(missing("surf")).toContain(`Move it to ${home.workspace}/skills/surf/SKILL.md`);
  expect(missing("inner")).toContain("is inside the skill outer");
  expect(missing("wether")).toBe("path error: There is no skill wether. => Did you mean weather?");
});

test("the question's step says where a skill ranks, and fails only when the model cannot see it", async () => {
  const { home, assistant } = await scratchAssistant();
  home.skill("tides", skill(GOOD));
  home.skill("manual", skill(`${GOOD}\ndisable-model-invocation: true`));
  const skills = await assistant.skills("private");
  const ask = (name: string, question: string, budget = 6000) =>
    standingFor(assistant.db, skills, summarise(skills.offered, budget, []), skills.find(name)!, question);

  expect(await ask("tides", "When is low tide?")).toMatchObject({ rank: 1, findings: [] });
  expect(lines((await ask("tides", "weather forecast, rain and wind at the beach")).findings)).toMatch(
    /^question warning: It ranks 2 of \d+. Above it: weather. => .*description/,
  );
  expect(lines((await ask("tides", "sourdough")).findings)).toMatch(/^question warning: It does not rank/);
  expect(lines((await ask("tides", "sourdough", 10)).findings)).toMatch(/^question error: .*no room/);
  expect(lines((await ask("manual", "When is low tide?")).findings)).toMatch(/^question error: .* => Type \/manual/);
  expect((await ask("manual", "/manual today")).findings).toEqual([]);
});
