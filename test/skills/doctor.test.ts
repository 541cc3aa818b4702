import { expect, test } from "vitest";
import { diagnoseMissing, diagnoseQuestion } from "../../src/manage/skills/doctor.ts";
import { diagnose, type DoctorFinding } from "../../src/skills/doctor.ts";
import { summarise } from "../../src/skills/summary.ts";
import { scratchAssistant } from "../assistant/scratch.ts";

const GOOD = "description: Tide times for a beach. Use when asked about high or low water.";
const skill = (front: string, body = "Look it up.") => `---\n${front}\n---\n${body}\n`;
const lines = (findings: DoctorFinding[]) =>
  findings.map(({ step, level, message, fix }) => `${step} ${level}: ${message} => ${fix}`).join("\n");

test("each fault is reported in its step, with its fix", async () => {
  const { home, assistant } = await scratchAssistant({
    agents: { defaults: { disabledSkills: ["off"] } },
    skills: { entries: { granted: { env: { TIDE_KEY: "a-key-for-this-test" } } } },
  });
  const put = (path: string, text: string) => home.write(`${home.workspace}/skills/${path}`, text);
  put("fine/scripts/go.sh", "");
  put("txt/SKILL.md.txt", skill(GOOD));
  put("loose.md", skill(GOOD));
  put("queries/evals/eval_queries.json", "[{");
  put("tasks/evals/evals.json", '{"evals": [{"id": 1}]}');
  put("fine/my forms.md", "");
  put("fine/evals/eval_queries.json", '[\n// mine\n{"query": "a", "should_trigger": true},\n]');
  put("fine/evals/evals.json", '{"evals": [{"prompt": "a", "title": "b", "assertions": ["c",]}]} // mine');
  put("syntax/evals/evals.json", '\n{"evals": [\n{"prompt": "a" "assertions": []}]}');
  const slips = { assertion: "assertions", asserts: "assertions", check: "checks", expected: "expected_output" };
  for (const key of Object.keys(slips)) {
    put(`${key}/evals/evals.json`, JSON.stringify({ evals: [{ prompt: "a", expected_output: "b", [key]: ["c"] }] }));
  }
  const illustrations =
    "[a](my%20forms.md#top) [b](https://a.test/b.md) [c](a.com/c.html) `[d](d.md)`\n```\n[e](e.md)\nimport './f.js'\nnpx lint ./src/g.ts\n```\n" +
    "Run scripts/go.sh. Save it as assets/out.png, see https://a.test/scripts/x.js or e.g. `scripts/y.py`, scripts/*.sh";
  const cases: Record<string, [markdown: string | null, expected: RegExp]> = {
    fine: [skill(GOOD, illustrations), /^$/],
    scaffold: [
      skill(GOOD, "1. Look.\r\n2. TODO: what to do when it fails.\r\n[TODO: an example]"),
      /^environment warning: The scaffold is not filled in.* line 5, 6\. =>/,
    ],
    todos: [skill(GOOD, "List each TODO: comment.\n```\n# TODO: a sample\n```"), /^$/],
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
    syntax: [skill(GOOD), /^environment error: .*evals.json: .*line 3, column 16: comma expected/],
    links: [
      skill(GOOD, "See [forms](forms.md) and [`the API`](reference/api.md#keys).\nThen run `./run.sh`."),
      /^.*error: Line 4 refers to forms.md,.*\n.*error: Line 4 .* reference\/api.md,.*\n.*warning: Line 5 .* run.sh,.*$/,
    ],
    key: [
      skill(`${GOOD}\nmetadata: {openclaw: {primaryEnv: TIDE_KEY}}`),
      /^environment warning: .*primaryEnv.*"key":{"env":{"TIDE_KEY"/,
    ],
    granted: [skill(`${GOOD}\nprimaryEnv: TIDE_KEY`), /^$/],
    status: [skill(GOOD), /^path warning: \/status is nanobot's own. => Use \$status/],
    ...Object.fromEntries(
      Object.entries(slips).map(([key, meant]) => [key, [skill(GOOD), RegExp(`"${key}". => Did you mean "${meant}"`)]]),
    ),
    tasks: [skill(GOOD), /^environment error: .*evals.json: .*prompt/],
  };
  for (const [name, [markdown]] of Object.entries(cases)) if (markdown) home.skill(name, markdown);
  home.write(".claude/skills/fine/SKILL.md", skill(GOOD));

  const skills = await assistant.skills("private");
  for (const [name, [, expected]] of Object.entries(cases)) {
    expect(lines(diagnose(assistant, skills.find(name)!)), `in ${name}`).toMatch(expected);
  }
  const summary = { text: "" } as never;
  const called = await diagnoseQuestion(assistant, skills, summary, skills.find("status")!, "/status");
  expect(lines(called.findings)).toMatch(/^question error: \/status is nanobot's own.* => Use \$status/);
  const shadowed = skills.all.find(({ status }) => status === "shadowed")!;
  expect(lines(diagnose(assistant, shadowed))).toMatch(
    /^path error: It is shadowed: .*workspace\/skills\/fine.* => To use both, rename one.$/,
  );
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
    diagnoseQuestion(assistant, skills, summarise(skills.offered, budget, []), skills.find(name)!, question);

  expect(await ask("tides", "When is low tide?")).toMatchObject({ rank: 1, findings: [] });
  expect(lines((await ask("tides", "weather forecast, rain and wind at the beach")).findings)).toMatch(
    /^question warning: It ranks 2 of \d+. Above it: weather. => .*description/,
  );
  expect(lines((await ask("tides", "sourdough")).findings)).toMatch(/^question warning: It does not rank/);
  expect(lines((await ask("tides", "sourdough", 10)).findings)).toMatch(/^question error: .*no room/);
  expect(lines((await ask("manual", "When is low tide?")).findings)).toMatch(/^question error: .* => Type \/manual/);
  expect((await ask("manual", "/manual today")).findings).toEqual([]);
});
