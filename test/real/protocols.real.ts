// The built bin against real llama.cpp and Ollama servers, in each protocol that they speak.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { closing, merge } from "../e2e/world.ts";
import { createHome } from "../fakes/home.ts";
import { png } from "../fakes/images.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { CACHE } from "./install.ts";
import { startLlamaCpp, startOllama, type Size } from "./servers.ts";

type Server = Awaited<ReturnType<typeof startLlamaCpp>>;

/** By the provider's name: the path after the server's address, and how a request forces a tool call. */
const LLAMA_CPP = {
  llamaCpp: { path: "", force: { tool_choice: "required" } },
  openai: { path: "/v1", force: { tool_choice: "required" } },
  anthropic: { path: "", force: { tool_choice: { type: "any" } } },
};
const PROVIDERS = [...Object.keys(LLAMA_CPP), "ollama"];

function serversWith(size: Size) {
  const servers = {} as { llamaCpp: Server; ollama: Server };
  beforeAll(async () => {
    servers.ollama = await startOllama(size);
    servers.llamaCpp = await startLlamaCpp(size);
  });
  afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

  return (provider: string, extraBody = {}, more = {}) => {
    const apiBase = provider === "ollama" ? servers.ollama.url : servers.llamaCpp.url + LLAMA_CPP[provider].path;
    return merge(
      {
        providers: { [provider]: { apiBase, extraBody: { temperature: 0, ...extraBody } } },
        agents: { defaults: { model: `${provider}/smollm2:${size}`, maxTokens: 48 } },
        gateway: { port: 0 },
      },
      more,
    );
  };
}

function homeWith(config: object) {
  const home = createHome({ config });
  onTestFinished(() => home.remove());
  const ask = async (text: string, input?: string) =>
    JSON.parse((await home.run(["agent", "--json", "-m", text], { input })).stdout);
  return { home, ask };
}

describe("with a small model", () => {
  const configFor = serversWith("135m");
  // Without tools to describe, the small model answers in words and the prompt is quick to read.
  const plain = { tools: { exec: { enable: false }, file: { enable: false }, web: { enable: false } } };

  test("two chats that do not fit llama.cpp's context together are both answered", async () => {
    const { home } = homeWith(configFor("llamaCpp", { ignore_eos: true }, plain));
    await home.start(["gateway"]).prints("gateway started");
    const ask = async (word: string) => {
      const { stdout } = await home.run(["agent", "--json", "-s", word, "-m", `${word} `.repeat(3300)]);
      return JSON.parse(stdout).outcome;
    };
    expect(await Promise.all([ask("cat"), ask("dog")])).toEqual(["answered", "answered"]);
    expect(readFileSync(join(CACHE, "llama-server.log"), "utf8")).toContain("Context size has been exceeded");
  });

  describe.each(PROVIDERS)("%s", (provider) => {
    test("a long chat is compacted within the server's own window, and no prompt is cut", async () => {
      const { home, ask } = homeWith(configFor(provider, {}, plain));
      const read: number[] = [];
      // The prompt grows past 4,096 tokens, where Ollama would cut it on its defaults, and then shrinks.
      while (read.length < 2 || read.at(-1)! > read.at(-2)!) {
        const { outcome, error } = await ask("Say OK.", "The tide comes in and the tide goes out. ".repeat(120));
        expect({ outcome, error }).toEqual({ outcome: "answered" });
        read.push(Number(/(\d+) of 8192 tokens/.exec((await ask("/status")).answer)![1]));
      }
      expect(Math.max(...read)).toBeGreaterThan(4200);
      expect((await home.run(["context"])).stdout).toMatch(/has left your context[^]*Summary:/);
    });

    test("a message that is larger than the window is refused, and the chat goes on", async () => {
      const { ask } = homeWith(configFor(provider, {}, plain));
      expect((await ask("Read this.", "word ".repeat(12_000))).error).toMatch(/too long.*8192 tokens/);
      expect(await ask("Say hello.")).toMatchObject({ outcome: "answered", costUsd: 0 });
    });

    test("a photo that the model cannot see is answered without it, and the sender is told", async () => {
      const telegram = closing(await startTelegram());
      const channels = { telegram: { ...telegram.config, streaming: false } };
      const gateway = homeWith(configFor(provider, {}, { ...plain, channels })).home.start(["gateway"]);
      const chat = telegram.direct();
      chat.photo(png(), { caption: "Say hello." });
      await gateway.until(() => /"work":"message"/.test(gateway.stderr), 600_000);
      expect(gateway.stderr).toMatch(/"work":"message","msg":"answered"/);
      await chat.sees("would not take an image");
    });
  });
});

describe("with a model that can call tools", () => {
  const configFor = serversWith("1.7b");
  // The prompt names the home, and the servers reuse what they have read only while it stays the same.
  const home = createHome();
  afterAll(() => home.remove());
  // No request can force a certain tool on these servers, and among all of them this model often picks a wrong one.
  const tools = { file: { enable: false }, web: { enable: false } };

  test.each(PROVIDERS)(
    "%s: a call is parsed and run, and its result is taken back over two turns",
    async (provider) => {
      const ask = async (text: string) =>
        JSON.parse((await home.run(["agent", "--json", "--yes", "-s", provider, "-m", text])).stdout);
      // A forced model never answers in words, so its turn is one step long.
      const oneStep = { agents: { defaults: { maxTokens: 100, maxToolIterations: 1 } }, tools };
      home.configure(configFor(provider, LLAMA_CPP[provider]?.force, oneStep));
      const { toolCalls } = await ask("Use the exec tool to run this shell command: echo 4711");
      expect(toolCalls).toMatchObject([
        { name: "exec", input: { command: expect.stringContaining("4711") }, failed: false },
      ]);

      home.configure(configFor(provider, {}, oneStep));
      const { usage, error = "" } = await ask("Which number did it print?");
      expect([usage.requests, error]).toEqual([1, expect.not.stringMatching(/rejected|trouble/)]);
    },
  );
});
