// Measures how often the ranker has the right skill among its first five.
// Usage: node test/bench/routing.mjs FOLDER [--tuning]
// FOLDER has skills.jsonl ({name, description}) and queries.jsonl ({query, skills}), as made from ToolE.
// Tune with --tuning only: the default is the held-out half, which is the figure to report.
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const SEED = 1;
const EXAMPLES = 5;

const { values, positionals } = parseArgs({ options: { tuning: { type: "boolean" } }, allowPositionals: true });
if (positionals.length !== 1) {
  console.error("Usage: node test/bench/routing.mjs FOLDER [--tuning]");
  process.exit(2);
}
const read = (file) =>
  readFileSync(join(positionals[0], file), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const described = read("skills.jsonl");

// In a seeded order, each skill's first five queries are its examples. Alternate queries of each group are held out.
const shuffled = read("queries.jsonl")
  .map((item) => ({ ...item, key: createHash("sha256").update(`${SEED}:${item.query}`).digest("hex") }))
  .toSorted((a, b) => (a.key < b.key ? -1 : 1));
const examples = new Map(described.map(({ name }) => [name, []]));
const [taken, others] = [[], []];
for (const item of shuffled) {
  const own = examples.get(item.skills[0]);
  const isExample = item.skills.length === 1 && own.length < EXAMPLES;
  if (isExample) own.push(item.query);
  (isExample ? taken : others).push(item);
}
const half = (items) => items.filter((_, at) => at % 2 === (values.tuning ? 0 : 1));

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "nanobot-routing-")));
try {
  const { openDatabase, openSkillRanker } = await bundle();
  const db = openDatabase(join(scratch, "nanobot.db"));
  const ranker = openSkillRanker(db);
  const measure = async (label, skills, queries) => {
    let found = 0;
    for (const { query, skills: wanted } of queries) {
      const best = await ranker.rank(skills, query, { audience: "private", limit: 5 });
      found += best.filter(({ skill }) => wanted.includes(skill.name)).length / wanted.length;
    }
    console.log(`${((100 * found) / queries.length).toFixed(1)}%  ${label} (${queries.length} queries)`);
  };

  console.log(`Recall@5 among ${described.length} skills, on the ${values.tuning ? "tuning" : "held-out"} half`);
  const skills = described.map(writeSkill);
  await measure("cold", skills, [...half(taken), ...half(others)]);
  // Taking five from every skill leaves mostly the queries of a few broad skills, which are harder.
  await measure("cold, on the queries below", skills, half(others));
  for (const { name, folder } of skills) {
    const cases = examples.get(name).map((query) => ({ query, should_trigger: true }));
    writeFileSync(join(folder, "evals/eval_queries.json"), JSON.stringify(cases));
  }
  await measure(`with up to ${EXAMPLES} examples per skill`, [...skills], half(others));
  db.close();
} finally {
  rmSync(scratch, { recursive: true });
}

function writeSkill({ name, description }, at) {
  const folder = join(scratch, String(at));
  const file = join(folder, "SKILL.md");
  mkdirSync(join(folder, "evals"), { recursive: true });
  writeFileSync(file, `---\ndescription: ${JSON.stringify(description)}\n---\n`);
  return { name, description, folder, file, stamp: "1" };
}

async function bundle() {
  const repo = fileURLToPath(new URL("../..", import.meta.url));
  const outfile = join(scratch, "ranker.mjs");
  symlinkSync(join(repo, "node_modules"), join(scratch, "node_modules"));
  await build({
    stdin: {
      contents: 'export * from "./src/skills/rank.ts"; export * from "./src/store/database.ts";',
      resolveDir: repo,
    },
    outfile,
    bundle: true,
    packages: "external",
    format: "esm",
    platform: "node",
    loader: { ".md": "text", ".sql": "text" },
  });
  return import(pathToFileURL(outfile).href);
}
