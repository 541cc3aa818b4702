import { expect, test } from "vitest";
import { webTools } from "../../../src/tools/web/tools.ts";
import { closing } from "../../e2e/world.ts";
import { sendJson, serve } from "../../fakes/server.ts";
import { configWith } from "./tools.ts";

async function searchAnswered(provider: string, status: number, body: object) {
  const { url } = closing(await serve(async (_request, response) => sendJson(response, status, body)));
  const [, tool] = webTools(configWith({ web: { search: { provider, apiKey: "key", baseUrl: url } } }));
  return tool.run({ query: "rye" }, {}, new AbortController().signal).catch(String);
}

const blocked = {
  query: "rye",
  results: [],
  unresponsive_engines: [
    ["duckduckgo", "CAPTCHA"],
    ["google", "Suspended: access denied"],
  ],
};

test("SearXNG with its engines blocked gives the cause, unless it still found something", async () => {
  expect(await searchAnswered("searxng", 200, blocked)).toMatch(
    /^Error.*duckduckgo \(CAPTCHA\), google \(Suspended: access denied\)/,
  );
  const infoboxes = [{ infobox: "Rye", id: "http://127.0.0.1/rye", content: "A grass" }];
  expect(await searchAnswered("searxng", 200, { ...blocked, infoboxes, answers: [{ answer: "42" }] })).toContain(
    "Answer: 42\n\n1. Rye\nhttp://127.0.0.1/rye\nA grass",
  );
});

test("only a search that worked says that there are no results", async () => {
  expect(await searchAnswered("searxng", 200, { ...blocked, unresponsive_engines: [] })).toBe("No results.");
  expect(await searchAnswered("brave", 200, { type: "search", query: { original: "rye" } })).toBe("No results.");
  expect(await searchAnswered("tavily", 200, { status: "ok" })).toContain("not a list of results");
});

test("an odd result does not spoil the others", async () => {
  const results = [null, { title: "No address" }, { url: "http://127.0.0.1/rye", title: 1984, content: "A loaf" }];
  expect(await searchAnswered("searxng", 200, { results })).toContain("1. \nhttp://127.0.0.1/rye\nA loaf");
});

test.each([
  ["brave", 422, { error: { detail: "The provided subscription token is invalid." } }, /invalid\).*search.apiKey/],
  ["brave", 422, { error: { detail: "Unable to validate request parameter(s)" } }, /shorter query/],
  ["tavily", 432, { detail: { error: "This request exceeds your plan's set usage limit." } }, /plan's.*quota/],
  ["searxng", 429, {}, /server.limiter/],
])("%s answering %i is explained", async (provider, status, body, expected) => {
  expect(await searchAnswered(provider, status, body)).toMatch(expected);
});
