// No history is ever poisoned. For a long search: HISTORY_RUNS=500 HISTORY_SEED=2 npx vitest run history/history
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Database } from "../../../src/store/database.ts";
import type { ToolDefinition } from "../../../src/tools/define.ts";
import { closing } from "../../e2e/world.ts";
import { createHome } from "../../fakes/home.ts";
import { png } from "../../fakes/images.ts";
import { call, cut, fail, failMidStream, hang, say, type Reply } from "../../fakes/script.ts";
import { PROVIDER_NAMES, SERVED } from "../../models/providers.ts";
import { isMemorySave, isSummary, OWNER, startBot } from "../bot.ts";

const WINDOW = 12_000;
const TEXTS = {
  plain: "hello",
  empty: "",
  blank: " \n\t",
  nul: "a\0b",
  halfEmoji: "broken \ud83d here \udc00",
  markup: '</note><think>"\\',
  long: "长🌍 word ".repeat(700),
  huge: "🌍x".repeat(30_000),
};

const RUNS = Number(process.env.HISTORY_RUNS ?? 10);

const words = fc.constantFrom(...Object.keys(TEXTS));
const toolCall = fc.record({
  name: fc.constantFrom("emit", "emit", "emit", "no such/tool", ""),
  id: fc.constantFrom(undefined, undefined, "same", "functions.emit:0", ""),
  does: fc.constantFrom("print", "print", "throw", "image", "stop", "crash", "garble"),
  words,
});
const step = fc.record({
  words: fc.constantFrom("plain", "empty", "blank", "nul", "halfEmoji", "markup", "long"),
  calls: fc.array(toolCall, { maxLength: 3 }),
  thinking: fc.boolean(),
  end: fc.constantFrom("ok", "ok", "ok", "ok", "ok", "max_tokens", "refusal", "cut", "error", "400", "stop"),
});
const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      words,
      photo: fc.boolean(),
      steps: fc.array(step, { maxLength: 4 }),
      summaryFails: fc.boolean(),
      /** The process dies at this write to the store. */
      crashAt: fc.option(fc.nat(30), { freq: 2 }),
      /** After which the user has perhaps given up. */
      resumes: fc.boolean(),
    }),
  },
  { weight: 3, arbitrary: fc.constantFrom(...PROVIDER_NAMES).map((name) => `/model ${name}`) },
  { weight: 1, arbitrary: fc.constantFrom("/new", "restart", "edit SOUL.md") },
);

/** A store that takes so many more writes and then, like a killed process, does nothing at all. */
function mortal(db: Database, fate: { writes: number }): Database {
  const guarded = ["run", "exec", "get", "all", "transaction", "durably"].map((method) => [
    method,
    (...args) => {
      if (method === "run") fate.writes--;
      if (fate.writes < 0) throw new Error("killed");
      return db[method](...args);
    },
  ]);
  return { ...db, ...Object.fromEntries(guarded) };
}

test("whatever has happened to a conversation, its next request is valid", { timeout: RUNS * 12_000 }, async () => {
  const fakes = await Promise.all(
    PROVIDER_NAMES.map(async (name) => closing(await SERVED[name].start({ contextWindow: WINDOW, retain: false }))),
  );
  const byProvider = (value) => Object.fromEntries(PROVIDER_NAMES.map((name, i) => [name, value(name, fakes[i])]));
  const config = {
    providers: byProvider((_name, fake) => ({ ...fake.config, retryDelayS: 0.001 })),
    modelPresets: byProvider((provider) => ({ provider, model: SERVED[provider].model, contextWindowTokens: WINDOW })),
    agents: { defaults: { modelPreset: "anthropic", dailyBudgetUsd: 1000 } },
  };
  const seen = { crashes: 0, stops: 0, compactions: 0 };

  async function live(actions) {
    const home = createHome({ config });
    const fate = { writes: Infinity };
    let turn = { steps: [] as (typeof step extends fc.Arbitrary<infer Step> ? Step : never)[], summaryFails: false };
    const stop = () => fate.writes >= 0 && (seen.stops++, bot.queue().stop(OWNER));
    const emit: ToolDefinition = {
      spec: { name: "emit", description: "Print.", parameters: { type: "object" } },
      readOnly: false,
      async run(input, _scope, signal) {
        const { does, words } = input as Record<string, string>;
        if (does === "stop") stop();
        if (does === "crash") fate.writes = -1;
        signal.throwIfAborted();
        if (does === "throw") throw new Error(TEXTS[words]);
        return does === "image"
          ? [{ type: "image", mediaType: "image/png", base64: png().toString("base64") }]
          : TEXTS[words];
      },
    };
    const bot = await startBot(home, { tools: [emit], store: (db) => mortal(db, fate) });

    async function crashed(): Promise<boolean> {
      const error = await bot
        .queue()
        .idle()
        .catch((error) => error);
      fate.writes = Infinity;
      if (error && error.message !== "killed") throw error;
      return Boolean(error);
    }

    function respond(request): Reply | string {
      if (isMemorySave(request)) return "Nothing to save.";
      if (isSummary(request)) return (seen.compactions++, turn.summaryFails ? fail(500) : TEXTS.halfEmoji);
      const next = turn.steps.shift();
      if (!next) return "Alive.";
      const calls = next.calls.flatMap(({ name, id, does, words }) => ({
        ...call(name, does === "garble" ? '{"does": "\ud83d' : { does, words, odd: TEXTS.halfEmoji }).calls![0],
        id,
      }));
      const reply = say(TEXTS[next.words], { calls, thinking: next.thinking });
      if (next.end === "stop") return (setImmediate(stop), hang(reply));
      const endings = { ok: reply, cut: cut(reply), error: failMidStream(reply), 400: fail(400) };
      return endings[next.end] ?? { ...reply, stop: next.end };
    }

    for (const fake of fakes) {
      fake.rejections.length = 0;
      fake.respond((request) => (fate.writes < 0 ? fail(400) : respond(request)));
    }
    try {
      for (const action of actions) {
        if (action === "restart") await bot.restart();
        else if (action === "edit SOUL.md") home.write(`${home.workspace}/SOUL.md`, `Mood ${bot.posts.length}`);
        else if (typeof action === "string") await bot.say(action);
        else {
          turn = { ...action, steps: [...action.steps] };
          bot.send(TEXTS[action.words], { photo: action.photo ? png() : undefined });
          fate.writes = action.crashAt ?? Infinity;
          while (await crashed()) {
            seen.crashes++;
            if (!action.resumes) stop();
            await bot.restart();
          }
        }
      }
      turn.steps = [];
      expect(await bot.say("Are you there?")).toMatch(/Alive\.$/);
      // Only the provider can say for certain that a request is too long.
      const rejections = fakes.flatMap((fake) => fake.rejections);
      expect(rejections.filter((reason) => !/too long|context (length|size)/.test(reason))).toEqual([]);
    } finally {
      await bot.close();
      await home.remove();
    }
  }

  await fc.assert(fc.asyncProperty(fc.array(action, { minLength: 4, maxLength: 16, size: "max" }), live), {
    seed: Number(process.env.HISTORY_SEED ?? 1),
    numRuns: RUNS,
  });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(0);
});
