import * as z from "zod";
import type { Config } from "../config/config.ts";
import { findEngine, type Engine } from "../web/engines.ts";
import { parseWhitelist, type Whitelist } from "../web/whitelist.ts";
import { defineTool, type ToolDefinition } from "./define.ts";

export function webTools(config: Config): ToolDefinition[] {
  if (!config.tools.web.enable) return [];
  const { engine } = findEngine(config);
  return [fetchTool(parseWhitelist(config.tools.ssrfWhitelist)), ...(engine ? [searchTool(engine)] : [])];
}

function fetchTool(whitelist: Whitelist): ToolDefinition {
  return defineTool({
    name: "web_fetch",
    description: "Fetch a URL: a page as Markdown, a PDF or JSON as text.",
    parameters: { url: z.string(), maxChars: z.int().min(1).optional() },
    readOnly: true,
    async run({ url, maxChars = 200_000 }, _scope, signal) {
      const { fetchUrl } = await import("../web/fetch.ts");
      return fetchUrl(url, maxChars, whitelist, signal);
    },
  });
}

function searchTool(engine: Engine): ToolDefinition {
  return defineTool({
    name: "web_search",
    description: "Search the web. Returns titles, URLs and excerpts.",
    parameters: { query: z.string().trim().min(1), count: z.int().min(1).optional() },
    readOnly: true,
    async run({ query, count = 5 }, _scope, signal) {
      const { search } = await import("../web/search.ts");
      return search(engine, query, Math.min(count, 20), signal);
    },
  });
}
