// What `web_search` does: asks Brave, Tavily or SearXNG, and lists the results.
import type { IncomingMessage } from "node:http";
import * as z from "zod";
import { readBody } from "../../lib/http/fetch.ts";
import { sendRequest } from "../../lib/http/request.ts";
import { clip, oneLine, withoutFullStop } from "../../lib/text/clip.ts";
import { parseIfJson } from "../../lib/text/keys.ts";
import type { Engine } from "./engines.ts";
import { request, untrusted } from "./request.ts";

export interface Search {
  query: string;
  count: number;
  /** The `proxy` setting. */
  proxy?: string;
}

const MAX_BYTES = 5 * 2 ** 20;

// An odd field or entry is passed over, so that it does not spoil the other results.
const words = z.string().catch("");
const listOf = <T>(entry: z.ZodType<T>): z.ZodType<T[]> =>
  z.array(z.unknown()).transform((all) => all.flatMap((each) => entry.safeParse(each).data ?? []));

const hits = listOf(z.object({ url: z.string().min(1), title: words, description: words, content: words }));
const answerSchema = z.object({
  // Tavily and SearXNG.
  results: hits.optional(),
  // Brave, which leaves out `web` when it finds nothing, but always repeats the query.
  web: z.object({ results: hits }).optional(),
  query: z.unknown().optional(),
  // SearXNG gives its own answers and Wikipedia's apart from the results, and names each engine that failed, with why.
  answers: listOf(z.union([z.string(), z.object({ answer: z.string() }).transform(({ answer }) => answer)])).catch([]),
  infoboxes: listOf(z.object({ infobox: words, id: words, content: z.string().min(1) })).catch([]),
  unresponsive_engines: z.array(z.array(z.unknown())).catch([]),
});
type Answer = z.output<typeof answerSchema>;

/** Brave explains a refusal in `error.detail`, and Tavily in `detail.error`. */
const refusalSchema = z.union([
  z.object({ error: z.object({ detail: z.string() }) }).transform(({ error }) => error.detail),
  z.object({ detail: z.object({ error: z.string() }) }).transform(({ detail }) => detail.error),
]);

export function search(engine: Engine, asked: Search, signal: AbortSignal): Promise<string> {
  return request(`The search with ${engine.name} failed`, signal, async (limited) => {
    const response = await ask(engine, asked, limited);
    const said = parseIfJson((await readBody(response, MAX_BYTES)).toString());
    const { statusCode: status = 502 } = response;
    if (status >= 300) throw new Error(explainRefusal(engine, status, said));
    const answer = answerSchema.safeParse(said, { jitless: true }).data;
    if (!answer || !(answer.results ?? answer.web ?? answer.query)) {
      throw new Error("its answer is not a list of results. Check tools.web.search.baseUrl");
    }
    return describeAnswer(answer, asked.count);
  });
}

/** The owner chose the endpoint, so it may be a private address. */
function ask(engine: Engine, { query, count, proxy }: Search, signal: AbortSignal): Promise<IncomingMessage> {
  const { name, endpoint, apiKey } = engine;
  const common = { accept: "application/json", "user-agent": "nanobot" };
  const get = (parameters: Record<string, string>, headers = {}): Promise<IncomingMessage> => {
    const url = new URL(endpoint);
    for (const [key, value] of Object.entries(parameters)) url.searchParams.set(key, value);
    return sendRequest(url, { headers: { ...common, ...headers }, proxy, signal });
  };
  switch (name) {
    case "brave":
      return get({ q: query, count: String(count), text_decorations: "false" }, { "x-subscription-token": apiKey });
    case "searxng":
      return get({ q: query, format: "json" });
    case "tavily":
      return sendRequest(endpoint, {
        method: "POST",
        headers: { ...common, authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
        body: JSON.stringify({ query, max_results: count }),
        proxy,
        signal,
      });
  }
}

/** Finding nothing because the engines failed is an error: the model must not conclude that nothing exists. */
function describeAnswer(answer: Answer, count: number): string {
  const direct = answer.answers.map((text) => `Answer: ${clip(oneLine(text), 600)}`);
  const boxes = answer.infoboxes.map(({ infobox, id, content }) => ({ title: infobox, url: id, content }));
  const pages = (answer.web?.results ?? answer.results ?? []).map((hit) => ({
    ...hit,
    content: hit.description || hit.content,
  }));
  const entries = [...pages, ...boxes]
    .slice(0, count)
    .map(({ url, title, content }, index) =>
      `${index + 1}. ${clip(oneLine(title), 200)}\n${url}\n${clip(oneLine(content), 600)}`.trim(),
    );
  const found = [...direct.slice(0, count), ...entries];
  if (found.length > 0) return untrusted(found.join("\n\n"));
  const failures = answer.unresponsive_engines.map(([name, cause]) => `${String(name)} (${String(cause)})`);
  if (failures.length === 0) return "No results.";
  throw new Error(
    `it found nothing, and these of its engines failed: ${clip(oneLine(failures.join(", ")), 500)}. ` +
      "Try later, or the owner can enable other engines in its settings.yml",
  );
}

function explainRefusal({ name }: Engine, status: number, said: unknown): string {
  const reason = withoutFullStop(clip(oneLine(refusalSchema.safeParse(said).data ?? ""), 300));
  return [`it answered ${status}${reason && ` (${reason})`}`, advice(name, status, reason)].filter(Boolean).join(". ");
}

function advice(name: Engine["name"], status: number, reason: string): string {
  if (status < 400 || status === 404) return "Check tools.web.search.baseUrl";
  if (name === "searxng") {
    if (status === 403) return "Add json to search.formats in its settings.yml";
    return status === 429 ? "Its limiter takes nanobot for a bot: set server.limiter to false in its settings.yml" : "";
  }
  // Brave's spending limit is 402, and Tavily's are 432 and 433.
  if ([402, 429, 432, 433].includes(status)) return "Its rate limit or quota is used up";
  // Brave answers 422 both to a wrong key and to a query that is too long.
  if (status === 401 || status === 403 || /token|key/i.test(reason)) return "Check tools.web.search.apiKey";
  return status === 400 || status === 422 ? "Try a shorter query" : "";
}
