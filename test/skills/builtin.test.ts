import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diagnose } from "../../src/skills/doctor.ts";
import { readCases } from "../../src/skills/test-cases.ts";
import { scratchAssistant } from "../assistant/scratch.ts";
import { repo } from "../fakes/home.ts";

const BUILTIN = join(repo, "builtin-skills");
const NAMES = readdirSync(BUILTIN).toSorted();

test("each built-in skill passes the doctor, is short, and ships model-labelled tests", async () => {
  const { home, assistant } = await scratchAssistant({
    tools: { exec: { pathAppend: "~/bin" } },
    skills: { entries: { github: { env: { GH_TOKEN: "a-token-for-this-test" } } } },
  });
  for (const name of ["gh", "agent-browser", "chromium"]) home.write(`bin/${name}`, "#!/bin/sh\n", 0o755);
  const { all } = await assistant.skills("private");
  expect(all.map(({ name, status }) => [name, status])).toEqual(NAMES.map((name) => [name, "ready"]));

  for (const skill of all) {
    expect(diagnose(assistant, skill), `in ${skill.name}`).toEqual([]);
    expect(skill.description.length, `in ${skill.name}`).toBeLessThanOrEqual(220);
    const { triggers, tasks } = readCases(skill);
    expect(new Set(triggers.map(({ shouldTrigger }) => shouldTrigger)).size, `in ${skill.name}`).toBe(2);
    expect(tasks, `in ${skill.name}`).not.toEqual([]);
    const json = (file: string) => JSON.parse(readFileSync(join(skill.folder, "evals", file), "utf8"));
    for (const each of [...json("eval_queries.json"), ...json("evals.json").evals]) expect(each.origin).toBe("model");
  }
});

test("questions that are in no evals file find their skill, and a guest has weather and rates", async () => {
  const { assistant } = await scratchAssistant();
  const skills = await assistant.skills("private");
  expect(skills.find("github")).toMatchObject({ status: "unavailable" });
  expect(skills.find("github")!.reasons.join()).toContain("GH_TOKEN");
  for (const [question, name] of [
    ["广州后天气温多少", "weather"],
    ["五十欧元换算成日元", "exchange-rate"],
    ["概括这个网页", "summarize"],
    ["please review the branch", "code-review"],
    ["turn this procedure into a skill", "skill-creator"],
  ] as const) {
    const [best] = await assistant.ranker.rank(skills.offered, question, { audience: "private", limit: 1 });
    expect(best?.skill.name, `for ${question}`).toBe(name);
  }
  const guest = await assistant.skills("guest:telegram:7");
  expect(["weather", "exchange-rate"].map((name) => guest.find(name)?.status)).toEqual(["ready", "ready"]);
});
