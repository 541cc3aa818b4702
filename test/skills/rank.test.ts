import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { readTriggerCases } from "../../src/skills/examples.ts";
import { openSkillRanker } from "../../src/skills/rank.ts";
import { openDatabase } from "../../src/store/database.ts";
import { createHome } from "../fakes/home.ts";

let home, db, ranker;
beforeEach(() => {
  home = createHome();
  db = openDatabase(home.path("nanobot.db"));
  ranker = openSkillRanker(db);
});
afterEach(() => {
  db.close();
  return home.remove();
});

function skill(name, description, { body = "", ...rest } = {}) {
  const file = home.skill(name, `---\ndescription: ${description}\n---\n${body}`);
  return { name, description, file, folder: dirname(file), stamp: randomUUID(), ...rest };
}
const writeExamples = ({ folder }, text) => home.write(`${folder}/evals/eval_queries.json`, text);
const teach = (taught, ...queries) =>
  writeExamples(taught, JSON.stringify(queries.map((query) => ({ query, should_trigger: true }))));
function use(name, request, audience = "private") {
  db.run("INSERT OR IGNORE INTO conversations VALUES (?1, ?1, '{}', 0)", audience);
  db.run(
    "INSERT INTO skill_loads (conversation, audience, at, skill, via, request) VALUES (?1, ?1, 0, ?2, 'skill', ?3)",
    audience,
    name,
    JSON.stringify(request),
  );
}
const rank = (skills, query, options) => ranker.rank(skills, query, { audience: "private", limit: 5, ...options });
const names = async (...args) => (await rank(...args)).map((match) => match.skill.name);
const pair = () => [skill("tides", "High and low water at a harbour."), skill("kiln", "Firing schedules for pottery.")];
const many = (count) => Array.from({ length: count }, (_, at) => skill(`filler-${at}`, "Counts sheep."));

describe("finding", () => {
  test.each(["ferries", "boats", "islands", "timetable", "gangway"])(
    "%s finds the skill and no other",
    async (word) => {
      const ferry = skill("ferry", "Reads the timetables.", {
        alias: "BoatTimes",
        tags: ["island"],
        body: "Gangway 2",
      });
      expect(await names([...pair(), ferry], `what about the ${word}?`)).toEqual(["ferry"]);
    },
  );

  test("the beginning of a word counts, for less than the word", async () => {
    const skills = [skill("one", "Sorts photographs."), skill("two", "Sorts photos.")];
    expect(await names(skills, "photo")).toEqual(["two", "one"]);
    expect(await names(skills, "photograph")).toEqual(["one", "two"]);
  });

  test("a body that repeats a word ranks below a description that has it once", async () => {
    const skills = [skill("notes", "Keeps notes.", { body: "pottery ".repeat(300) }), ...pair()];
    expect(await names(skills, "pottery")).toEqual(["kiln", "notes"]);
  });

  test("a long body is found by a heading near its end", async () => {
    const body = `${"Stir well.\n".repeat(2000)}## Glazing\n`;
    expect(await names([skill("studio", "Notes.", { body }), ...pair()], "glaze")).toEqual(["studio"]);
  });

  test("a family of near copies does not push out the best match", async () => {
    expect(await names([...many(30), skill("shears", "Shearing sheep.")], "shear sheep", { limit: 2 })).toEqual([
      "shears",
      "filler-0",
    ]);
  });

  test("equal matches keep the order of the list, up to any limit", async () => {
    const skills = many(30);
    expect(await names(skills, "sheep", { limit: 25 })).toEqual(skills.slice(0, 25).map(({ name }) => name));
  });

  test("a Chinese question finds a Chinese description", async () => {
    const skills = [skill("calendar", "安排明天的日程。"), skill("weather", "查询城市的天气预报。"), ...pair()];
    expect((await names(skills, "北京的天气怎么样？"))[0]).toBe("weather");
  });

  test("a question is text, whatever it holds and however long it is", async () => {
    const skills = pair();
    const paste = Array.from({ length: 50_000 }, (_, at) => `x${at}`).join(" ");
    for (const query of ["\"kiln* NOT (a:b) \0 \ud800 %_'", `kiln ${paste}`, `${paste} kiln`]) {
      expect(await names(skills, query)).toEqual(["kiln"]);
    }
    for (const query of ["", "what is it?", "*"]) expect(await names(skills, query)).toEqual([]);
    expect(await names([], "kiln")).toEqual([]);
  });
});

describe("examples", () => {
  test("count from the next message, and only those that should trigger", async () => {
    const skills = pair();
    expect(await names(skills, "surfing")).toEqual([]);
    const cases = [
      { query: "can I surf?", should_trigger: true },
      { query: "boil an egg", should_trigger: false },
    ];
    const file = writeExamples(skills[0], `\ufeff${JSON.stringify(cases)}\r\n`);
    expect(await names(skills, "surfing")).toEqual(["tides"]);
    expect(await names(skills, "egg")).toEqual([]);
    rmSync(file);
    expect(await names(skills, "surfing")).toEqual([]);
  });

  test("are noticed within a few messages at the end of a long list", async () => {
    const skills = many(200);
    await rank(skills, "surf");
    teach(skills[199], "surf");
    for (let turn = 0; turn < 2; turn++) await rank(skills, "surf");
    expect(await names(skills, "surf")).toEqual(["filler-199"]);
  });

  test("a case that is left out scores as if it had never been written or asked", async () => {
    const skills = pair();
    const query = "Is the surf high for surfboards?";
    teach(skills[0], "surf report");
    teach(skills[1], "high heat glaze");
    const before = await rank(skills, query);
    teach(skills[0], "surf report", query, query.toLowerCase());
    use("tides", query);
    expect(await rank(skills, query)).not.toEqual(before);
    expect(await rank(skills, query, { without: query })).toEqual(before);
  });

  test.each([
    ["[{", /not valid JSON/],
    ["{}", /not a list/],
    ["[null]", /case 1 needs some text/],
    ['[{"query": "a", "should_trigger": "yes"}]', /case 1 needs "should_trigger"/],
  ])("%s is explained, and the skill is still found", async (text, cause) => {
    const skills = pair();
    const file = writeExamples(skills[0], text);
    expect(() => readTriggerCases(skills[0])).toThrow(cause);
    expect(() => readTriggerCases(skills[0])).toThrow(file);
    expect(await names(skills, "harbour")).toEqual(["tides"]);
  });
});

describe("requests", () => {
  test("teach their own audience and leave another's scores alone", async () => {
    const skills = pair();
    const guest = { audience: "guest:1" };
    use("kiln", "glaze", guest.audience);
    const before = await rank(skills, "surf harbour glaze", guest);
    use("tides", "surf at the harbour");
    expect(await names(skills, "surf")).toEqual(["tides"]);
    expect(await rank(skills, "surf harbour glaze", guest)).toEqual(before);
    expect(await names(skills, "glaze")).toEqual([]);
  });

  test("are forgotten with their conversation", async () => {
    const skills = pair();
    use("tides", "surf");
    expect(await names(skills, "surf")).toEqual(["tides"]);
    db.run("DELETE FROM conversations");
    expect(await names(skills, "surf")).toEqual([]);
    expect(db.all("SELECT term FROM skill_postings WHERE term LIKE 'surf%'")).toEqual([]);
  });

  test("give way to newer ones of the same skill only, and never to empty ones", async () => {
    const skills = pair();
    use("kiln", "glaze");
    use("tides", "surf");
    for (let at = 0; at < 30; at++) {
      use("tides", `mooring ${at}`);
      use("kiln", "");
    }
    expect(await names(skills, "surf glaze")).toEqual(["kiln"]);
  });
});

describe("the index", () => {
  test("serves another process without reading a skill again, until its stamp changes", async () => {
    const old = skill("ferry", "Boats.", { body: "gangway" });
    await rank([old], "gangway");
    const edited = skill("ferry", "Boats.", { body: "lifebelt" });
    const other = openDatabase(home.path("nanobot.db"));
    expect(await openSkillRanker(other).rank([old], "gangway", { audience: "private", limit: 5 })).toHaveLength(1);
    other.close();
    expect(await names([edited], "lifebelt")).toEqual(["ferry"]);
    expect(await names([edited], "gangway")).toEqual([]);
  });

  test("keeps other callers' skills out of the scores, and drops only those that are gone", async () => {
    const [tides, kiln] = pair();
    const indexed = () => db.all("SELECT name FROM indexed_skills ORDER BY name").map(({ name }) => name);
    const alone = await rank([tides], "harbour pottery");
    await rank([kiln], "pottery");
    expect(await rank([tides], "harbour pottery")).toEqual(alone);
    expect(indexed()).toEqual(["kiln", "tides"]);
    rmSync(kiln.folder, { recursive: true });
    await rank([tides], "harbour");
    expect(indexed()).toEqual(["tides"]);
    expect(db.all("SELECT term FROM skill_postings WHERE term LIKE 'kiln%'")).toEqual([]);
  });

  test("knows a linked skill by each of its names", async () => {
    const [tides] = pair();
    expect(await names([tides, { ...tides, name: "ebb" }], "ebb")).toEqual(["ebb"]);
  });

  test("is built between other work, also for two messages at once", async () => {
    const skills = [...many(410), ...pair()];
    let interleaved = false;
    setImmediate(() => (interleaved = true));
    expect(await Promise.all([names(skills, "harbour"), names(skills, "pottery")])).toEqual([["tides"], ["kiln"]]);
    expect(interleaved).toBe(true);
  });
});
