import * as z from "zod";
import { createFetch, readBody } from "../net/fetch.ts";
import { clip, oneLine } from "../text/clip.ts";
import type { Engine } from "./engines.ts";
import { request } from "./request.ts";
import { untrusted } from "./untrusted.ts";

const MAX_BYTES = 5 * 2 ** 20;

const words = z.string().nullish();
const results = z.array(z.object({ url: words, title: words, description: words, content: words }));
const answer = z.object({ results: results.optional(), web: z.object({ results }).optional() });

export async function search(engine: Engine, query: string, count: number, signal: AbortSignal): Promise<string> {
  const found = await request(`The search with ${engine.name} failed`, signal, async (limited) => {
    const response = await ask(engine, query, count, limited);
    if (!response.ok) throw new Error(`it answered ${response.status}${advice(engine, response.status)}`);
    return parseResults((await readBody(response.body, MAX_BYTES)).toString());
  });
  const entries = found.slice(0, count).map(({ url, title, description, content }, index) => {
    const excerpt = clip(oneLine(description ?? content ?? ""), 600);
    return `${index + 1}. ${clip(oneLine(title ?? ""), 200)}\n${url}\n${excerpt}`.trim();
  });
  return entries.length > 0 ? untrusted(entries.join("\n\n")) : "No results.";
}

/** The owner chose the endpoint, so it may be a private address. */
function ask({ name, endpoint, apiKey }: Engine, query: string, count: number, signal: AbortSignal): Promise<Response> {
  const fetch = createFetch();
  const get = (parameters: Record<string, string>, headers = {}): Promise<Response> => {
    const url = new URL(endpoint);
    for (const [key, value] of Object.entries(parameters)) url.searchParams.set(key, value);
    return fetch(url, { headers: { accept: "application/json", "user-agent": "nanobot", ...headers }, signal });
  };
  switch (name) {
    case "brave":
      return get({ q: query, count: String(count), text_decorations: "false" }, { "x-subscription-token": apiKey });
    case "searxng":
      return get({ q: query, format: "json" });
    case "tavily":
      return fetch(endpoint, {
        method: "POST",
        headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
        body: JSON.stringify({ query, max_results: count }),
        signal,
      });
  }
}

function parseResults(json: string): z.output<typeof results> {
  try {
    const parsed = answer.parse(JSON.parse(json), { jitless: true });
    return (parsed.web?.results ?? parsed.results ?? []).filter(({ url }) => url);
  } catch {
    throw new Error("its answer is not a list of results. Check tools.web.search.baseUrl");
  }
}

function advice({ name }: Engine, status: number): string {
  if (status === 429) return ". Its rate limit or quota is used up";
  if (name === "searxng" && status === 403) return ". Add json to search.formats in its settings.yml";
  if (name !== "searxng" && [401, 403, 422].includes(status)) return ". Check tools.web.search.apiKey";
  return status < 400 || status === 404 ? ". Check tools.web.search.baseUrl" : "";
}
