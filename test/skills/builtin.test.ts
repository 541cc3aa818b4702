import { execFile } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diagnose } from "../../src/skills/doctor/diagnose.ts";
import { rankSkills } from "../../src/skills/rank.ts";
import { readCases } from "../../src/skills/testing/cases.ts";
import { scratchAssistant, scratchHome } from "../assistant.ts";
import { closing } from "../e2e/world.ts";
import { repo } from "../fakes/home.ts";
import { sendJson, serve } from "../fakes/server.ts";

const BUILTIN = join(repo, "builtin-skills");
const NAMES = readdirSync(BUILTIN).toSorted();

test("each built-in skill passes the doctor, is short, and ships model-labelled tests", async () => {
  const { home, assistant } = await scratchAssistant({
    tools: { exec: { pathAppend: "~/bin" } },
    skills: { entries: { github: { env: { GH_TOKEN: "a-token-for-this-test" } } } },
  });
  home.write("bin/gh", "#!/bin/sh\n", 0o755);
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
    const [best] = await rankSkills(assistant.db, skills.offered, question, { audience: "private", limit: 1 });
    expect(best?.skill.name, `for ${question}`).toBe(name);
  }
  const guest = await assistant.skills("guest:telegram:7");
  expect(["weather", "exchange-rate"].map((name) => guest.find(name)?.status)).toEqual(["ready", "ready"]);
});

test("the exchange-rate script converts under any package.json, and names what is wrong", async () => {
  const server = closing(
    await serve(async ({ url }, response) => {
      const base = url.pathname.replace("/v6/latest/", "");
      const rates = { USD: 1, CNY: 7.25, KWD: 0.3071 };
      if (base === "USD") {
        sendJson(response, 200, { result: "success", time_last_update_utc: "Fri, 01 Jan 2027", rates });
      } else if (base === "EUR") response.writeHead(429).end("<html>Slow down</html>");
      else if (base === "GBP") response.destroy();
      else sendJson(response, 200, { result: "error", "error-type": "unsupported-code" });
    }),
  );
  const home = scratchHome();
  home.write("package.json", '{"type": "commonjs"}');
  cpSync(join(BUILTIN, "exchange-rate"), home.path("skill"), { recursive: true });
  const convert = (line: string) =>
    new Promise<string>((done) => {
      const args = [home.path("skill/scripts/convert.mjs"), ...line.split(" ")];
      execFile(process.execPath, args, { env: { EXCHANGE_RATE_API: server.url } }, (error, stdout, stderr) =>
        done(error ? `exit ${error.code}: ${stdout}${stderr}` : stdout),
      );
    });

  const cases = {
    "1,234.50 usd CNY kwd": /^1234.5 USD = 8,950.13 CNY \(1 USD = 7.25 CNY\)\n.* = 379.11 KWD .*\n.*01 Jan 2027\n$/,
    "0.01 USD KWD": /= 0.003071 KWD/,
    "100 USD": /^exit 2: Usage/,
    "1,5 USD CNY": /^exit 2: "1,5" is not an amount/,
    "5 dollars CNY": /^exit 2: "dollars" is not a currency code/,
    "5 USD CNY RMB": /^exit 2: There is no rate for RMB/,
    "5 XYZ USD": /^exit 2: There is no rate for XYZ/,
    "5 EUR USD": /^exit 1: .* gave no rates \(HTTP 429\)/,
    "5 GBP USD": /^exit 1: Cannot reach/,
  };
  for (const [line, expected] of Object.entries(cases)) expect(await convert(line)).toMatch(expected);
});
