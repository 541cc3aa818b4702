// Works out from the config which search engine to use.
import { whereToPut, type Config } from "../../config/config.ts";

export interface Engine {
  name: "brave" | "tavily" | "searxng";
  endpoint: string;
  apiKey: string;
}

const ENDPOINTS = {
  brave: "https://api.search.brave.com/res/v1/web/search",
  tavily: "https://api.tavily.com/search",
};

/** The search engine to use. With none, `problem` says what is wrong if the config tries to name one. */
export function findEngine(config: Config): { engine?: Engine; problem?: string } {
  const { provider, apiKey = "", baseUrl } = config.tools.web.search;
  const implied = apiKey.startsWith("tvly-") ? "tavily" : apiKey ? "brave" : baseUrl ? "searxng" : "";
  const name = provider?.trim().toLowerCase() || implied;
  // Python nanobot writes duckduckgo into every new config.
  if (name === "" || name === "duckduckgo") return {};
  if (name === "searxng") {
    if (!baseUrl) return { problem: whereToPut(config, "tools.web.search.baseUrl") };
    return { engine: { name, apiKey, endpoint: under(baseUrl, "/search") } };
  }
  if (name !== "brave" && name !== "tavily") {
    return { problem: `tools.web.search.provider is "${provider}": use brave, tavily or searxng` };
  }
  if (!apiKey) return { problem: whereToPut(config, "tools.web.search.apiKey") };
  const standard = ENDPOINTS[name];
  return { engine: { name, apiKey, endpoint: baseUrl ? under(baseUrl, new URL(standard).pathname) : standard } };
}

/** `baseUrl` may be the server, or the whole endpoint. */
function under(baseUrl: string, path: string): string {
  const url = new URL(baseUrl);
  const base = url.pathname.replace(/\/$/, "");
  url.pathname = base.endsWith("/search") ? base : base + path;
  return url.href;
}
