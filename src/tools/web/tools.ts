// The `web_fetch` and `web_search` tools. Their code is loaded on first use.
import * as z from "zod";
import type { Config } from "../../config/config.ts";
import { addressRuleFor } from "../../sandbox/network/own-ports.ts";
import { defineTool, type ToolDefinition } from "../define.ts";
import type { WebAccess } from "./download.ts";
import { findEngine, type Engine } from "./engines.ts";

export function webTools(config: Config): ToolDefinition[] {
  if (!config.tools.web.enable) return [];
  const { engine } = findEngine(config);
  const rule = addressRuleFor(config);
  const { proxy } = config.tools.web;
  return [fetchTool({ rule, proxy }), ...(engine ? [searchTool(engine, proxy)] : [])];
}

function fetchTool(access: WebAccess): ToolDefinition {
  return defineTool({
    name: "web_fetch",
    description: "Fetch a URL: a page as Markdown, a PDF or JSON as text.",
    parameters: { url: z.string(), maxChars: z.int().min(1).optional() },
    readOnly: true,
    async run({ url, maxChars = 200_000 }, _context, signal) {
      const { fetchUrl } = await import("./fetch.ts");
      return fetchUrl(url, maxChars, access, signal);
    },
  });
}

function searchTool(engine: Engine, proxy: string | undefined): ToolDefinition {
  return defineTool({
    name: "web_search",
    description: "Search the web. Returns titles, URLs and excerpts.",
    parameters: { query: z.string().trim().min(1), count: z.int().min(1).optional() },
    readOnly: true,
    async run({ query, count = 5 }, _context, signal) {
      const { search } = await import("./search.ts");
      return search(engine, { query, count: Math.min(count, 20), proxy }, signal);
    },
  });
}
