// Chooses which tools to offer when a small context window has no room to describe them all.
import { estimateTokens } from "../domain/tokens.ts";
import type { ToolSpec } from "../domain/tool.ts";

/** The share of the context window that the tools' descriptions may take. From 8,192 tokens on, all of them fit. */
export const TOOLS_SHARE = 0.2;
/** No skill can be followed without these, so they stay however small the window is. */
const ESSENTIAL = ["read_file", "exec"];
/** The other tools, the most important first. */
const BY_IMPORTANCE = [
  "edit_file",
  "skill",
  "web_fetch",
  "write_file",
  "process",
  "request_access",
  "mcp",
  "web_search",
  "cron",
  "message",
  "recall",
];

/** The tools to offer a model with this window, in their given order. */
export function toolsThatFit(tools: ToolSpec[], contextWindow: number): ToolSpec[] {
  const order = [...ESSENTIAL, ...BY_IMPORTANCE];
  const rank = ({ name }: ToolSpec): number => (order.includes(name) ? order.indexOf(name) : order.length);
  let room = contextWindow * TOOLS_SHARE;
  const kept = tools
    .toSorted((a, b) => rank(a) - rank(b))
    .filter((tool) => (room -= estimateTokens(JSON.stringify(tool))) >= 0 || ESSENTIAL.includes(tool.name));
  return tools.filter((tool) => kept.includes(tool));
}
