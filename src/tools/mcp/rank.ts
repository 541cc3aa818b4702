import type { Tool } from "@modelcontextprotocol/client";
import { terms } from "../../lib/text/terms.ts";

interface Named {
  name: string;
  tool: Tool;
}

/** The tools that share words with a query, best first. A rare word counts for more, as does one in the name. */
export function rank<T extends Named>(entries: T[], query: string): T[] {
  const indexed = entries.map((entry) => {
    const { title = "", description = "", inputSchema } = entry.tool;
    const name = new Set(terms(`${entry.name.replace(/^mcp_/, "")} ${title}`));
    const rest = new Set(terms(`${description} ${Object.keys(inputSchema.properties ?? {}).join(" ")}`));
    return { entry, name, rest, score: [entry.name, entry.tool.name].includes(query) ? Infinity : 0 };
  });
  for (const word of new Set(terms(query))) {
    const holders = indexed.filter(({ name, rest }) => name.has(word) || rest.has(word));
    const rarity = Math.log(1 + entries.length / holders.length);
    for (const holder of holders) holder.score += rarity * (holder.name.has(word) ? 2 + 1 / holder.name.size : 1);
  }
  const found = indexed.filter(({ score }) => score > 0);
  return found.toSorted((a, b) => b.score - a.score).map(({ entry }) => entry);
}
