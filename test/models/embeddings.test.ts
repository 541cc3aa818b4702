import { expect, onTestFinished, test, vi } from "vitest";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { loadConfig } from "../../src/config/config.ts";
import { text } from "../../src/domain/messages.ts";
import { searchConversations } from "../../src/manage/sessions/search.ts";
import { searchSkills } from "../../src/manage/skills/library.ts";
import { embeddingModel } from "../../src/models/embeddings/client.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { spentToday } from "../../src/store/requests.ts";
import { deleteSession } from "../../src/store/sessions.ts";
import { countMessagesToEmbed, embeddingsProblem } from "../../src/store/vectors.ts";
import { closing, merge, terminalWorld } from "../e2e/world.ts";
import { startEmbeddings } from "../fakes/embeddings.ts";
import { createHome } from "../fakes/home.ts";
import { call } from "../fakes/script.ts";
import { until } from "../fakes/until.ts";

const SUBJECTS = [/pottery|ceramic/i, /puppy|hound/i];
const KILN = "---\ndescription: Firing schedules for pottery.\n---\n";
/** A dollar for each token. */
const PRICED = { modelPresets: { "tiny-embed": { model: "tiny-embed", price: { input: 1e6, output: 0 } } } };

function homeWith(config, env = {}) {
  const home = createHome({ config, env });
  vi.stubEnv("HOME", home.dir);
  onTestFinished(() => (vi.unstubAllEnvs(), home.remove()));
  return home;
}

async function setUp(more = {}) {
  const service = closing(await startEmbeddings(SUBJECTS));
  const home = homeWith(merge(service.config, more));
  home.skill("kiln", KILN);
  async function open() {
    const assistant = await openAssistant(loadConfig({}, home.env));
    onTestFinished(() => closeAssistant(assistant));
    return {
      assistant,
      db: assistant.db,
      meaning: await assistant.meaning,
      say: (id, words, audience = "private") =>
        new Conversation(assistant.db, id, audience).begin({ role: "user", content: [text(words)] }),
      skills: async (query) => (await searchSkills(assistant, query, { limit: 5 })).map(({ name }) => name),
      said: async (query) => (await searchConversations(assistant, { query })).hits.map(({ message }) => message.text),
    };
  }
  return { service, home, open, ...(await open()) };
}

test("skills and messages are found by meaning and still by words, and each text is embedded once", async () => {
  const { service, home, assistant, open, say, skills, said } = await setUp();
  for (const words of ["We adopted a puppy", "The rent is due", "Buy stamps", "Invoice 4711"]) say(words, words);
  const [best, ...others] = await searchSkills(assistant, "ceramics", { limit: 5 });
  expect(best).toMatchObject({ name: "kiln", isLikely: true, why: { words: [], meaning: best.score } });
  expect(others).toEqual([]);
  expect(await skills("firing")).toContain("kiln");
  expect(await skills("penguins")).toEqual([]);
  expect(await said("hound")).toEqual(["We adopted a puppy"]);
  expect((await said("4711"))[0]).toBe("Invoice 4711");

  expect(await (await open()).skills("a ceramic bowl")).toEqual(["kiln"]);
  home.skill("kiln", KILN.replace("pottery", "a puppy"));
  expect(await skills("my hound")).toEqual(["kiln"]);
  expect(service.texts()).toEqual([...new Set(service.texts())]);
  expect(service.rejections).toEqual([]);
});

test("meaning finds a message even when most of a short history is on the subject", async () => {
  const { say, said } = await setUp();
  for (const words of ["A puppy", "Another puppy", "Buy stamps"]) say(words, words);
  expect(await said("hound")).toEqual(["Another puppy", "A puppy"]);
});

test("in an outage words still find, the cause is kept, and indexing catches up afterwards", async () => {
  const { service, db, say, skills, said } = await setUp();
  service.outage = "down";
  for (const words of ["We adopted a puppy", "The rent is due", "Buy stamps"]) say(words, words);
  expect([await skills("pottery"), await said("puppy"), await said("hound")]).toEqual([
    ["kiln"],
    ["We adopted a puppy"],
    [],
  ]);
  expect(embeddingsProblem(db)).toContain("unavailable");
  service.outage = undefined;
  expect(await said("hound")).toEqual(["We adopted a puppy"]);
  expect(embeddingsProblem(db)).toBeUndefined();
});

test("a silent service delays one search, and not the next", async () => {
  const { service, say, said } = await setUp();
  service.outage = "silent";
  say("a", "We adopted a puppy");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const first = said("puppy");
  await vi.advanceTimersByTimeAsync(4000);
  expect(await first).toHaveLength(1);
  // No time passes here, so this would never end if it waited.
  expect(await said("puppy")).toHaveLength(1);
});

test("a text that the service refuses is shortened, and holds up no other", async () => {
  const { service, db, meaning, say, said } = await setUp();
  service.maxCharacters = 300;
  say("a", `puppy \ud800 ${"and so on ".repeat(90)}`);
  for (const words of ["The rent is due", "Buy stamps", " "]) say(words, words);
  await meaning.index();
  expect(countMessagesToEmbed(db)).toBe(0);
  expect(await said("hound")).toEqual([expect.stringMatching(/^puppy/)]);
});

test("a skill that the service always refuses is given up, and is still found by its words", async () => {
  const { service, db, meaning, assistant, skills } = await setUp();
  service.maxCharacters = 10;
  const kiln = (await assistant.skills("private")).find("kiln");
  await meaning.index([kiln]);
  expect(embeddingsProblem(db)).toBeUndefined();
  expect(service.rejections).toHaveLength(1);
  service.maxCharacters = Infinity;
  expect(await skills("pottery")).toEqual(["kiln"]);
  expect(service.texts().filter((each) => each.startsWith("kiln"))).toEqual([]);
});

test("a name that is in many messages is left out of what is embedded for a search", async () => {
  const { service, say, said } = await setUp();
  for (let at = 0; at < 12; at++) say("a", `Thanks, Ann! ${at}`);
  await said("Ann's hound in Leith");
  expect(service.texts()).toContain("hound in Leith");
});

test("a long message is found by a later part, within its audience, without its secrets, until it is deleted", async () => {
  const { service, db, meaning, say } = await setUp();
  const id = say("a", `${service.config.providers.vectors.apiKey} ${"and so on ".repeat(300)} puppy`);
  for (const words of ["The rent is due", "Buy stamps"]) say(words, words, "guest:1");
  await meaning.index();
  const nearest = async (scope) => [
    ...(await meaning.nearestMessages(scope, "hound", { byGuest: false }, () => true)).keys(),
  ];
  expect([await nearest("private"), await nearest("guest:1")]).toEqual([[id], []]);
  expect(service.texts().join()).not.toContain("embedding-key");
  deleteSession(db, "a");
  expect(db.all("SELECT message FROM message_vectors WHERE message = ?", id)).toEqual([]);
});

test("indexing is charged, guests' to their share, and stops at half of the budget", async () => {
  const { service, db, meaning, say } = await setUp({ ...PRICED, agents: { defaults: { dailyBudgetUsd: 100 } } });
  say("a", "12345678");
  say("b", "1234", "guest:1");
  await meaning.index();
  expect(spentToday(db)).toEqual({ dollars: 3, guestDollars: 1 });
  for (let at = 0; at < 40; at++) say("a", "twelve chars");
  await meaning.index();
  expect(spentToday(db).dollars).toBe(51);
  expect(countMessagesToEmbed(db)).toBe(24);
  expect(embeddingsProblem(db)).toContain("half of today's budget");
  expect(service.rejections).toEqual([]);
});

test("vectors are made again for another model, also one that has the old name", async () => {
  const { service, home, open, skills } = await setUp();
  const timesEmbedded = () => service.texts().filter((each) => each.startsWith("kiln")).length;
  await skills("ceramics");
  home.configure(merge(service.config, { embeddings: { model: "other" } }));
  const later = await open();
  expect([await later.skills("ceramics"), timesEmbedded()]).toEqual([["kiln"], 2]);
  service.dimensions = 8;
  await later.skills("ceramics");
  expect([await later.skills("ceramics"), timesEmbedded()]).toEqual([["kiln"], 3]);
});

test.each([
  [{ model: "x" }, /no effect until embeddings.provider/],
  [{ provider: "anthropic" }, /has no embeddings/],
  [{ provider: "ollama" }, /Set embeddings.model/],
  [{ provider: "openai" }, /no API key/],
])("%j is explained", (embeddings, message) => {
  expect(() => embeddingModel(loadConfig({}, homeWith({ embeddings }).env))).toThrow(message);
});

test.each([
  ["claude-sonnet-5-6", "anthropic"],
  ["qwen3:8b", "ollama"],
  ["llama3", "ollama"],
])("with Ollama set up for embeddings, %s is asked at %s", (model, provider) => {
  const config = {
    agents: { defaults: { model } },
    providers: { ollama: { apiBase: "http://127.0.0.1:9" } },
    embeddings: { provider: "ollama", model: "embed" },
  };
  const home = homeWith(config, { ANTHROPIC_API_KEY: "key" });
  expect(resolveModel(loadConfig({}, home.env)).endpoint.key).toBe(provider);
});

test("on the bin, a gateway indexes by itself, and turns suggest and recall by meaning", async () => {
  const service = closing(await startEmbeddings(SUBJECTS));
  const { model, home, ask, gateway } = await terminalWorld({
    config: { ...service.config, skills: { summaryTokens: 30 } },
  });
  home.skill("kiln", KILN);
  await gateway();
  await until(() => service.texts().some((each) => each.startsWith("kiln")));
  model.reply("Lovely.", call("recall", { query: "hound" }), "Yes.");
  await ask("The puppy broke my ceramics");
  await until(() => service.texts().includes("Lovely."));
  await ask("Think back", "-s", "other");
  expect(model.requests[0].lastUserText).toContain("- kiln: Firing");
  expect(model.requests[2].lastToolResults[0].text).toContain("The puppy broke");
  expect((await home.run(["status"])).stdout).toMatch(/embeddings.*vectors\/tiny-embed/i);
});
