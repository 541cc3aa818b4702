import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { botWorld, OWNER, originOf } from "../assistant/bot.ts";
import { repo } from "../fakes/home.ts";
import { call } from "../fakes/script.ts";

const MANUAL = join(repo, "builtin-skills/manual");

async function readManual(config: object, origin = OWNER) {
  const { bot, model } = await botWorld({ config });
  const read = (path: string) => call("read_file", { path: join(MANUAL, path) });
  model.reply(read("SKILL.md"), read("references/schedules.md"), "Like this.");
  await bot.say("How do I…?", { origin });
  const [skill, page] = model.requests.slice(1).map(({ lastToolResults }) => lastToolResults[0].text);
  return { skill, page };
}

test("the manual says what this installation needs for web search and voice", async () => {
  const bare = await readManual({});
  expect(bare.page).toContain("/cron pause");
  expect(bare.skill).toMatch(/Web search: off.*config set tools\.web\.search\.apiKey/);
  expect(bare.skill).toMatch(/Voice notes: off\. They need a key/);

  const providers = { groq: { apiKey: "gsk-for-this-test" } };
  const keyed = await readManual({ providers, tools: { web: { search: { baseUrl: "http://127.0.0.1:1" } } } });
  expect(keyed.skill).toContain("Web search: on. It uses searxng.");
  expect(keyed.skill).toMatch(/Voice notes: off.*`\/config set transcription\.provider groq` here/);
  expect((await readManual({ providers, transcription: { provider: "groq" } })).skill).toContain("Voice notes: on");
});

test("a guest reads the manual, and learns nothing of the owner's providers", async () => {
  const config = { providers: { groq: { apiKey: "gsk-for-this-test" } } };
  const { skill, page } = await readManual(config, originOf("cli:guest", "guest:cli:2"));
  expect(page).toContain("/cron pause");
  expect(skill).toContain("Voice notes: off. Only the owner");
  expect(skill).not.toContain("groq");
});

test("every page that the manual names is there", () => {
  const named = readFileSync(join(MANUAL, "SKILL.md"), "utf8").match(/[a-z-]+\.md/g)!;
  expect(readdirSync(join(MANUAL, "references"))).toEqual(expect.arrayContaining(named));
});
