// Choosing among many skills: across languages, with several phrasings, and what is suggested or listed.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { byProminence } from "../../src/skills/prominence.ts";
import { openSkillRanker } from "../../src/skills/rank.ts";
import { summarise } from "../../src/skills/summary.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { botWorld, originOf } from "../assistant/bot.ts";
import { call } from "../fakes/script.ts";

const skill = (name, description, rest = {}) => ({
  name,
  description,
  status: "ready",
  root: "/skills",
  folder: `/nowhere/${name}`,
  file: `/nowhere/${name}/SKILL.md`,
  path: `/skills/${name}/SKILL.md`,
  stamp: "1",
  ...rest,
});
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

describe("ranking", () => {
  const skills = [
    skill("forecast", "Weather for a city. Turn to it for today's outlook."),
    skill("notion", "Pages and databases."),
    skill("invoices", "Sends invoices."),
    skill("gushi", "查询股票的实时行情"),
    ...times(8, (at) => skill(`zh-${at}`, `一个可以帮助大家看看里面东西的工具 ${at}`)),
    ...times(8, (at) => skill(`ja-${at}`, `いろいろなものを見せてくれるツールです ${at}`)),
    ...times(100, (at) => skill(`filler-${at}`, `Handles topic${at} paperwork.`)),
  ];
  let db, ranker;
  beforeAll(() => void (ranker = openSkillRanker((db = openDatabase(IN_MEMORY)))));
  afterAll(() => db.close());
  const rank = (query, options = {}) => ranker.rank(skills, query, { audience: "private", limit: 5, ...options });
  const names = async (...args) => (await rank(...args)).map((match) => match.skill.name);

  test.each([
    ["明天北京天气怎么样", "forecast"],
    ["給客戶開發票", "invoices"],
    ["price of a stock", "gushi"],
    ["do I need an umbrella?", "forecast"],
    ["看看Notion里面", "notion"],
    ["Notionを見せて", "notion"],
  ])("%s suggests %s first", async (request, name) => {
    expect((await names(request, { likelyOnly: true }))[0]).toBe(name);
  });

  test.each(["turn off the bedroom lamp", "good morning, how are you today?", "蜘蛛有几条腿，大不大"])(
    "%s suggests nothing",
    async (request) => expect(await names(request, { likelyOnly: true })).toEqual([]),
  );

  test("a word that every skill has is still a match when it is all that is asked", async () => {
    expect(await names("paperwork", { likelyOnly: true })).toHaveLength(5);
  });

  test("each phrasing gets its best match into a short list", async () => {
    const found = await names(["paperwork topic1 topic2 topic3", "", "invoice", "notion"], { limit: 3 });
    expect(found.toSorted()).toEqual(["filler-1", "invoices", "notion"]);
  });

  test("a score is the sum of its reasons, which name the words as they were typed", async () => {
    const [{ score, why }] = await rank("Umbrellas in the Cities");
    expect(Object.fromEntries(why.words.map(({ word, topic }) => [word, topic]))).toStrictEqual({
      Cities: undefined,
      Umbrellas: true,
    });
    expect(why.words[0].score + why.words[1].score + why.similar + why.meaning).toBeCloseTo(score);
  });
});

describe("the list in the prompt", () => {
  const collection = [
    ...times(3000, (at) => skill(`a${at}`, "Something rare. ".repeat(10), { changedAt: 1000 })),
    ...["mail-triage", "mail", "mail-rules"].map((name) => skill(name, "Mail.", { changedAt: 1000 })),
    skill("weather-now", "Rain.", { changedAt: 1000 }),
    skill("zz-new", "Added later.", { changedAt: 9_000_000 }),
    skill("zz-own", "In a small folder.", { root: "/own" }),
  ];

  test("begins with hand-picked skills, later additions, and everyday and common subjects", () => {
    expect(
      byProminence(collection)
        .slice(0, 4)
        .map(({ name }) => name),
    ).toEqual(["zz-own", "zz-new", "weather-now", "mail"]);
  });

  test("is a small sample when even the names do not fit, and says how to search", () => {
    const { text } = summarise(collection, 6000, []);
    expect(text).toMatch(/- mail: Mail.*- zz-own: In a.*keywords in the language of these descriptions/s);
    expect(text.length).toBeLessThan(6500);
  });

  test("takes in what memory suggests, and stays the same through a conversation", async () => {
    const { model, home, bot } = await botWorld({ config: { skills: { summaryTokens: 150 } } });
    for (let at = 0; at < 60; at++) home.skill(`filler-${at}`, `---\ndescription: Handles topic${at}.\n---`);
    home.skill("zz-kiln", "---\ndescription: Firing schedules for pottery.\n---");
    home.skill("zz-tides", "---\ndescription: High water.\n---");
    home.write(`${home.workspace}/USER.md`, "# About the user\n\nMakes pottery.\n");
    model.reply(call("skill", { action: "search", query: ["涨潮", "high water"] }));
    model.reply(
      call("skill", { action: "search", query: "high water" }),
      call("skill", { action: "get", name: "zz-tides" }),
    );
    model.respond(() => "Done.");
    await bot.say("Hello");
    await bot.say("Again");
    await bot.say("Hello", { origin: originOf("other") });

    const systems = model.requests.map(({ system }) => system);
    for (const at of [1, 2]) expect(model.requests[at].lastToolResults[0].text).toBe("- zz-tides: High water.");
    expect(systems[0]).toContain("- zz-kiln: Firing");
    expect(systems[0]).not.toContain("zz-tides");
    expect(new Set(systems.slice(0, -1)).size).toBe(1);
    expect(systems.at(-1)).toContain("- zz-tides: High water.");
  });
});
