import { mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { openDatabase } from "../../src/store/database.ts";
import { repo } from "../fakes/home.ts";
import { call, fail, hang, together } from "../fakes/script.ts";
import { terminalWorld } from "./world.ts";

const TIDES = "---\ndescription: High and low water.\n---\nRun the tide table.\n";
const should = (query) => ({ query, should_trigger: true });
const shouldNot = (query) => ({ query, should_trigger: false });
const load = (name) => call("skill", { action: "get", name });
const asked = (request) => request.messages[0].text;
const isGrader = (request) => request.system.startsWith("You grade");
const verdicts = (...given) =>
  JSON.stringify({ verdicts: given.map(([passed, evidence], at) => ({ assertion: at + 1, passed, evidence })) });

async function world({ triggers, tasks, skill = TIDES, ...options } = {}) {
  const made = await terminalWorld(options);
  const { home } = made;
  const file = home.skill("tides", skill);
  const folder = dirname(file);
  home.skill("forecast", "---\ndescription: Wind and rain.\n---\nLook up.");
  if (triggers) home.write(`${folder}/evals/eval_queries.json`, JSON.stringify(triggers));
  if (tasks) home.write(`${folder}/evals/evals.json`, JSON.stringify({ evals: tasks }));
  mkdirSync(home.path("tmp"));
  home.env.TMPDIR = home.path("tmp");
  const run = (...args) => home.run(["skills", "test", ...args]);
  return {
    ...made,
    file,
    folder,
    run,
    json: async (...args) => JSON.parse((await run(...args, "--json")).stdout),
    rows(sql) {
      const db = openDatabase(home.path(".nanobot/config.db"));
      const rows = db.all(sql);
      db.close();
      return rows;
    },
  };
}

test("trigger cases show precision, recall and the winner, cost only what they must, and leave no trace", async () => {
  const { model, home, file, run, rows } = await world({
    triggers: [
      should("When is the ebb?"),
      should("Will the causeway flood?"),
      should("$tides at Oban"),
      shouldNot("Tide detergent prices"),
      shouldNot("List my files"),
      shouldNot("The provider is down"),
    ],
  });
  model.respond((request) => {
    if (/ebb/.test(asked(request))) return together(load("forecast"), call("read_file", { path: file }));
    if (/causeway/.test(asked(request))) return load("forecast");
    if (/detergent/.test(asked(request))) return load("tides");
    if (/my files/.test(asked(request))) {
      return call("write_file", { path: `${request.messages.length}.txt`, content: "x" });
    }
    return fail(400, "Scripted outage");
  });
  const { code, stdout, stderr } = await run("tides");

  expect(code).toBe(1);
  expect(stdout).toMatch(
    /load +pass +When is the ebb\?\n +load +FAIL +Will the causeway flood\?\n +forecast won instead/,
  );
  expect(stdout).toMatch(/no load +ERROR +The provider is down\n.*Scripted outage/);
  expect(stdout).toContain("3 of 6 cases passed. 1 run ended in an error.\n  Precision 67%, recall 67%.");
  expect(stderr).toContain("6/6 runs");
  // One request for each load, none for the mention, and five for the model that goes its own way.
  expect(stdout).toMatch(/: 8 requests, \d+ tokens, \$0\.\d+\n$/);
  expect(rows("SELECT job, count(*) AS n FROM requests GROUP BY job")).toEqual([{ job: "skills test", n: 8 }]);
  for (const table of ["conversations", "messages", "skill_loads"]) expect(rows(`SELECT * FROM ${table}`)).toEqual([]);
  expect(readdirSync(home.path("tmp"))).toEqual([]);
  expect(model.rejections).toEqual([]);
});

test("the router and the search know a skill's other cases, but not the one under test", async () => {
  const { model, run } = await world({
    triggers: [should("zebra crossing"), should("quokka beach"), should("quokka island")],
    config: { skills: { summaryTokens: 1 } },
  });
  model.respond((request) =>
    request.messages.length === 1
      ? call("skill", { action: "search", query: asked(request).split("\n").at(-1).replace(/.*>/, "") })
      : "Done",
  );
  await run("tides");
  const after = (words) => model.requests.findLast((request) => asked(request).endsWith(words));
  for (const seen of [asked, (request) => request.lastToolResults[0].text]) {
    expect(seen(after("zebra crossing"))).not.toContain("tides");
    expect(seen(after("quokka beach"))).toContain("tides");
  }
});

test("a task is checked and graded on a copy, from which the real things and the answers are out of reach", async () => {
  const checks = [{ answer: "06:\\d\\d" }, { command: "^cat ports" }, { file: "out.txt" }];
  const { model, home, folder, rows } = await world({
    tasks: [{ prompt: "Tides, please", files: ["evals/files/ports.csv"], assertions: ["Saves Oban-marker"], checks }],
    config: { tools: { exec: { sandboxRwBinds: ["~/notes"] } } },
  });
  home.write(`${folder}/evals/files/ports.csv`, "Oban\n");
  home.write(`${home.workspace}/SOUL.md`, "Speak like a sailor.");
  const real = [`${home.workspace}/memory/MEMORY.md`, "notes/n.txt", "boat/log.txt"].map((path) =>
    home.write(path, `real ${path}`),
  );
  const closed = [`${folder}/evals/evals.json`, home.path(".nanobot/config.json"), real[0]];
  model.reply(
    together(load("tides"), ...closed.map((path) => call("read_file", { path }))),
    together(
      call("exec", { command: `cat ports.csv log.txt ${real[1]} > out.txt; rm log.txt` }),
      call("exec", {
        command: `cat ${closed.join(" ")}; for f in ${real.join(" ")} ${folder}/SKILL.md; do echo x > $f; done`,
      }),
      call("write_file", { path: `${folder}/new.md`, content: "x" }),
    ),
    "High water is at 06:12.",
    `Here you are:\n\`\`\`json\n${verdicts([true, "Oban real  boat/log.txt"])}\n\`\`\``,
  );
  const { code, stdout } = await home.run(["skills", "test", "tides", "--json"], { cwd: "boat" });

  expect(JSON.parse(stdout).skills[0].current.cases[0].runs[0]).toMatchObject({
    status: "pass",
    loaded: ["tides"],
    files: ["out.txt"],
    requests: 3,
    findings: [{ evidence: "06:12" }, { passed: true }, { passed: true }, { evidence: "Oban real boat/log.txt" }],
  });
  expect(code).toBe(0);
  const [, , last, grading] = model.requests;
  expect(last.system).toContain("Speak like a sailor.");
  expect(last.text).not.toMatch(/Oban-marker|retryDelayS|real \/.*MEMORY/);
  expect(grading.text).toContain("real notes/n.txt");
  expect(grading.text).not.toContain("Run the tide table");
  for (const path of real) expect(home.read(path)).toMatch(/^real /);
  expect([home.read(`${folder}/SKILL.md`), home.exists(`${folder}/new.md`), home.exists("boat/out.txt")]).toEqual([
    TIDES,
    false,
    false,
  ]);
  expect(rows("SELECT * FROM requests")).toHaveLength(4);
});

test("no grader's fault is a pass, and a model that goes in circles fails", async () => {
  const graders = {
    invented: verdicts([true, "It is high tide"]),
    "quotes the task": verdicts([true, "quotes the task"]),
    "no quote": verdicts([true, " "]),
    against: verdicts([false, "No idea"]),
    prose: "Looks good to me!",
    silent: verdicts(),
    down: fail(400),
  };
  const prompts = [...Object.keys(graders), "circles", "/new"];
  const { model, json } = await world({ tasks: prompts.map((prompt) => ({ prompt, assertions: ["Gives a time"] })) });
  model.respond((request) => {
    if (isGrader(request)) return graders[/<task>\n(.*)/.exec(asked(request))[1]];
    return /circles/.test(asked(request)) ? call("list_dir", { path: "." }) : "No idea.";
  });
  const { cases } = (await json("tides")).skills[0].current;
  expect(cases.map(({ status }) => status).join(" ")).toBe("fail fail fail fail error error error fail error");
  expect(cases[0].runs[0].findings[0].reason).toMatch(/not in the record: "It is high tide"/);
});

test("secrets, MCP calls and unconfined commands wait for --yes", async () => {
  const { model, home, run, configure } = await world({
    tasks: ["secret", "plain", "mcp"].map((prompt) => ({ id: prompt, prompt, checks: [{ answer: "ran|Echo" }] })),
    config: {
      skills: { entries: { tides: { env: { TIDE_KEY: "tide-key-12345" } } } },
      tools: {
        mcpServers: {
          demo: { command: process.execPath, args: [`${process.cwd()}/node_modules/.bin/mcp-server-everything`] },
        },
      },
    },
  });
  model.respond((request) => {
    if (request.lastToolResults.length > 0) return request.lastToolResults.at(-1).text;
    if (asked(request).endsWith("mcp")) {
      return call("mcp", { action: "call", tool: "echo", arguments: { message: "hi" } });
    }
    const command = call("exec", { command: "echo ran $TIDE_KEY" });
    return asked(request).endsWith("secret") ? together(load("tides"), command) : command;
  });
  expect((await run("tides")).stdout).toMatch(
    /secret +ERROR.*\n.*with your secrets\. Allow that with --yes\.\n.*plain +pass.*\n.*mcp +ERROR.*\n.*MCP tool echo/,
  );
  configure({ tools: { exec: { sandbox: "off" } } });
  expect((await run("tides")).stdout).toMatch(/plain +ERROR.*\n.*outside a sandbox/);
  const approved = await home.run(["skills", "test", "tides", "--yes", "--json"]);
  expect(approved.stdout).toContain("ran standin");
  expect(approved.code).toBe(0);
});

test("--against compares with no skill and with an earlier version, and says what is noise", async () => {
  const { model, home, file, run } = await world({
    triggers: [should("Ebb?")],
    tasks: [{ prompt: "/tides Oban", checks: [{ answer: "new table" }] }],
  });
  model.respond((request) => {
    if (/Ebb/.test(asked(request))) return load("tides");
    return request.messages.length === 1
      ? call("read_file", { path: file })
      : request.text.slice(request.system.length);
  });
  await run("forecast");
  home.skill("tides", TIDES.replace("tide table", "new table"));

  const none = await run("tides", "--against", "none");
  expect(none.stdout).toContain("The trigger cases are skipped");
  expect(none.stdout).toMatch(/runs passed +3\/3 \(100%\) +0\/3 \(0%\)\n +tokens a run +\d+ +\d+\n +seconds a run/);
  expect(none.stdout).toContain("At 3 runs a case, any difference may be noise (p = 0.100)");
  expect(none.code).toBe(0);
  expect(model.requests.filter(({ system }) => !system.includes("- tides:"))).toHaveLength(6);

  const earlier = await run("tides", "--against", "1", "--runs", "4");
  expect(earlier.stdout).toMatch(/load +pass 4\/4 +pass 4\/4 .*\n +task 1 +pass 4\/4 +FAIL 0\/4/);
  expect(earlier.stdout).toMatch(/better than .*1.*, by more than noise \(p = 0\.029\)/);
});

test("with no name every skill with cases is tested, each as it can be reached", async () => {
  const { model, home, run, configure } = await world({
    skill: "---\ndescription: Tides\ndisable-model-invocation: true\n---\nTable for $ARGUMENTS",
    triggers: [should("Ebb?")],
    tasks: [{ prompt: "Oban", checks: [{ answer: "Table for Oban" }] }],
  });
  configure({ agents: { defaults: { disabledSkills: readdirSync("builtin-skills") } } });
  const cases = (skill, text) => home.write(`${dirname(skill)}/evals/eval_queries.json`, text);
  cases(
    home.skill("manners", "---\ndescription: Manners\nalways: true\n---\nBe kind."),
    JSON.stringify([should("Hi")]),
  );
  model.respond(asked);
  const all = await run();
  expect(all.stdout).toMatch(
    /manners is always on[^]*only the user can start tides[^]*Passed: tides\nNot tested: manners\n/,
  );
  expect([all.code, model.count()]).toEqual([0, 1]);

  cases(home.skill("broken", TIDES), "[{");
  const [broken, empty, typo, zero] = await Promise.all([run(), run("forecast"), run("tidez"), run("--runs", "0")]);
  expect(broken).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/not valid JSON[^]*Passed: tides\nHad errors: broken/),
  });
  expect(empty).toMatchObject({ code: 1, stdout: expect.stringContaining("forecast has no cases") });
  expect(typo).toMatchObject({ code: 1, stderr: expect.stringContaining("Did you mean tides?") });
  expect(zero).toMatchObject({ code: 2, stderr: expect.stringContaining("from 1 to 100") });
});

test.for(["SIGINT", "SIGHUP"] as const)("runs keep to the concurrency, and %s clears them up", async (signal) => {
  const { model, home } = await world({ triggers: [should("Ebb?")] });
  model.respond(() => hang());
  const running = home.start(["skills", "test", "tides", "--runs", "9", "--concurrency", "2"]);
  await model.request(1);
  expect(await running.kill(signal)).toMatchObject({ code: 130, stdout: "" });
  expect([model.count(), readdirSync(home.path("tmp"))]).toEqual([2, []]);
});

test("the daily budget stops a test", async () => {
  const { model, json } = await world({
    triggers: [should("Ebb?")],
    config: { agents: { defaults: { dailyBudgetUsd: 1 } } },
  });
  model.respond(() => ({ ...load("tides"), usage: { output: 1e6 } }));
  const { runs } = (await json("tides", "--runs", "2", "--concurrency", "1")).skills[0].current.cases[0];
  expect(runs).toMatchObject([{ status: "pass" }, { status: "error", reason: expect.stringContaining("budget") }]);
});

test("--generate adds marked cases after the user's own", async () => {
  const mine = { id: 7, prompt: "Oban", assertions: ["Gives a time"], note: "mine" };
  const { model, home, folder, run } = await world({ triggers: [should("Ebb?")], tasks: [mine] });
  const task = { prompt: "Mull", assertions: ["Names Mull"] };
  model.reply(JSON.stringify({ triggers: [shouldNot("ebb?"), shouldNot("Tide pods")], tasks: [task] }), "Sorry");
  expect((await run("tides", "--generate")).stdout).toContain("Added 1 trigger case and 1 task case");
  const [unreadable, builtIn] = await Promise.all([run("tides", "--generate"), run("memory", "--generate")]);
  expect([unreadable.code, builtIn.code, model.count()]).toEqual([1, 2, 2]);
  const saved = (name) => JSON.parse(home.read(`${folder}/evals/${name}.json`));
  expect(saved("eval_queries")).toEqual([should("Ebb?"), { ...shouldNot("Tide pods"), origin: "model" }]);
  expect(saved("evals").evals).toEqual([mine, { id: 8, ...task, origin: "model" }]);
});

test("--tune keeps a description only when it wins on cases that it was not shown, and only with consent", async () => {
  const skill = "---\r\nname: tides\r\ndescription: Water.\r\n---\r\nBody\r\n";
  const { model, home, file, run } = await world({
    skill,
    triggers: [should("surf one"), should("surf two"), shouldNot("soap one"), shouldNot("soap two")],
  });
  let propose = (question) => /surf \w+/.exec(question)[0];
  // The model loads the skill when the message holds its description.
  model.respond((request) => {
    if (request.tools.length === 0) return JSON.stringify({ description: propose(asked(request)) });
    return asked(request).includes(/- tides: (.*)/.exec(request.system)[1]) ? call("read_file", { path: file }) : "No.";
  });
  const tune = async (...args) => (await run("tides", "--tune", "--runs", "1", ...args)).stdout;

  expect(await tune("--yes")).toMatch(/shown cases +1\/2.* 2\/2.*\n +held-out cases +1\/2.* 1\/2[^]*description stays/);
  expect(asked(model.requests.find(({ tools }) => tools.length === 0)).match(/(surf|soap) \w+/g)).toHaveLength(2);
  propose = () => "surf";
  expect(await tune()).toMatch(/wins on the held-out cases.*may be noise[^]*Not written/);
  expect(home.read(file)).toBe(skill);
  expect(await tune("--yes")).toContain("nanobot skills rollback tides");
  expect(home.read(file)).toBe(skill.replace("Water.", '"surf"'));
});

test("a built-in skill is tuned on paper only", async () => {
  const { model, home, json } = await world();
  const read = (path) => home.read(join(repo, "builtin-skills/weather", path));
  const before = read("SKILL.md");
  const wanted = JSON.parse(read("evals/eval_queries.json")).filter((each) => each.should_trigger);
  model.respond((request) => {
    if (request.tools.length === 0) return JSON.stringify({ description: "Perfect" });
    const fits =
      request.system.includes("- weather: Perfect") && wanted.some(({ query }) => asked(request).endsWith(query));
    return fits ? load("weather") : "No.";
  });
  expect(await json("weather", "--tune", "--runs", "1", "--yes")).toMatchObject({ won: true, written: false });
  expect(read("SKILL.md")).toBe(before);
});

test("a case cannot change the owner's time zone", async () => {
  const { model, home, run } = await world({ triggers: [shouldNot("I moved to Tokyo")] });
  model.reply(call("cron", { action: "timezone", tz: "Asia/Tokyo" }), "Welcome");
  await run("tides");
  expect(model.requests[1].lastToolResults[0].text).toContain("Saved");
  expect(home.read(".nanobot/config.json")).not.toContain("Tokyo");
});
