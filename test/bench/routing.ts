// Measures how often the right skill is among the five that are suggested with a message.
// Usage: node scripts/run.mjs test/bench/routing.ts INPUT [--tuning] [--embeddings URL --model NAME]
// INPUT is one of:
// - a folder with skills.jsonl ({name, description}) and queries.jsonl ({query, skills}), as made from ToolE;
// - a file with the openings of public skills ({path, head} on each line), which requests.jsonl is asked against.
//   Those requests are model-labelled. One with no skills is small talk, or a question that needs none.
// Tune with --tuning only: the default is the held-out half, which is the figure to report.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { percent, searchOptions, withSearchBench } from "./search-bench.ts";

const SEED = 1;
const EXAMPLES = 5;
const LIBRARY = 1000;
const SAMPLE_TOKENS = 1500;

const { input, tuning, ...options } = searchOptions("test/bench/routing.ts INPUT [--tuning]");
const readLines = (file: string) =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const shuffled = <T>(items: T[], keyOf: (item: T) => string) =>
  items
    .map((item) => ({ item, key: createHash("sha256").update(keyOf(item)).digest("hex") }))
    .toSorted((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ item }) => item);
const half = <T>(items: T[]) => items.filter((_, at) => at % 2 === (tuning ? 0 : 1));

await withSearchBench(options, async (assistant, home) => {
  const library = async () => (await assistant.skills("private")).offered.filter(({ source }) => source !== "builtin");
  const suggest = (skills, query: string) =>
    assistant.ranker.rank(skills, query, {
      audience: "private",
      limit: 5,
      likelyOnly: true,
      asker: { byGuest: false },
    });

  /** `score` gives the share of a request that counts as found. */
  async function measure(label: string, requests, score: (names: string[], request) => number, key = "query") {
    const skills = await library();
    await (await assistant.meaning)?.index(skills);
    let found = 0;
    for (const request of requests) {
      const names = (await suggest(skills, request[key])).map(({ skill }) => skill.name);
      found += score(names, request);
    }
    const among = `${requests.length} ${tuning ? "tuning" : "held-out"} requests, ${skills.length} skills`;
    console.log(`${percent(found / requests.length).padStart(6)}  ${label} (${among})`);
  }

  async function toolE() {
    const described = readLines(join(input, "skills.jsonl"));
    // In a seeded order, each skill's first five queries are its examples. Alternate queries of each group are held out.
    const examples = new Map(described.map(({ name }) => [name, []]));
    const [taken, others] = [[], []];
    for (const item of shuffled(readLines(join(input, "queries.jsonl")), ({ query }) => `${SEED}:${query}`)) {
      const own = examples.get(item.skills[0]);
      const isExample = item.skills.length === 1 && own.length < EXAMPLES;
      if (isExample) own.push(item.query);
      (isExample ? taken : others).push(item);
    }
    const share = (names, { skills }) => skills.filter((name) => names.includes(name)).length / skills.length;

    for (const { name, description } of described) {
      home.skill(name, `---\ndescription: ${JSON.stringify(description)}\n---\n`);
    }
    await measure("cold", [...half(taken), ...half(others)], share);
    // Taking five from every skill leaves mostly the queries of a few broad skills, which are harder.
    await measure("cold, on the requests below", half(others), share);
    for (const { name, description } of described) {
      const cases = examples.get(name).map((query) => ({ query, should_trigger: true }));
      const file = home.skill(name, `---\ndescription: ${JSON.stringify(description)}\n---\n\n`);
      home.write(join(dirname(file), "evals/eval_queries.json"), JSON.stringify(cases));
    }
    await measure(`with up to ${EXAMPLES} examples a skill`, half(others), share);
  }

  async function everyday() {
    const heads = new Map<string, string>();
    for (const { path, head } of readLines(input)) {
      const name = path.includes("/") ? basename(dirname(path)) : "root";
      if (!heads.has(name)) heads.set(name, head);
    }
    for (const name of shuffled([...heads.keys()], String).slice(0, LIBRARY)) home.skill(name, heads.get(name));
    const requests = readLines(join(import.meta.dirname, "requests.jsonl"));
    const wanting = half(requests.filter(({ skills }) => skills.length > 0));
    const idle = half(requests.filter(({ skills }) => skills.length === 0));
    const anyRight = (names, { skills }) => Number(names.some((name) => skills.includes(name)));

    const languages = { en: "English", zh: "Chinese" };
    for (const [key, label] of Object.entries({ ...languages, keywords: "as English keywords" })) {
      await measure(label, wanting, anyRight, key);
    }
    for (const [key, label] of Object.entries(languages)) {
      await measure(`${label}: nothing is suggested where none fits`, idle, (names) => Number(!names.length), key);
    }
    const { text } = (await assistant.skills("private")).summary({
      budget: SAMPLE_TOKENS,
      favourites: [],
      inPrompt: [],
    });
    const listed = Array.from(text.matchAll(/^- ([^:\n]+)/gm), (line) => line[1]);
    await measure(
      `a right skill is in a list of ${SAMPLE_TOKENS} tokens`,
      wanting,
      (_, request) => anyRight(listed, request),
      "en",
    );
  }

  await (statSync(input).isDirectory() ? toolE() : everyday());
});
