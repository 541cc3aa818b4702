// The `mcp` tool.
import * as z from "zod";
import { parseIfJson } from "../../lib/text/keys.ts";
import { defineTool, type ToolDefinition } from "../define.ts";
import type { Mcp } from "./mcp.ts";

/** One tool gives access to all tools of all servers, so that their schemas take no tokens until they are used. */
export function mcpTool(mcp: Mcp): ToolDefinition {
  return defineTool({
    name: "mcp",
    description: "Use the MCP servers' tools: search by keywords or server name, describe a tool's schema, or call it.",
    parameters: {
      action: z.enum(["search", "describe", "call"]),
      query: z.string().trim().optional(),
      tool: z.string().trim().optional(),
      arguments: z.preprocess(unquote, z.record(z.string(), z.unknown())).optional(),
    },
    run({ action, query = "", tool, arguments: input = {} }, { policy: { audience } }, signal) {
      if (action === "search") return mcp.search(query, audience, signal);
      if (!tool) throw new Error(`Give the name of the tool to ${action} in "tool".`);
      return action === "call" ? mcp.call(tool, input, audience, signal) : mcp.describe(tool, audience, signal);
    },
  });
}

/** Models often write a free-form object as a string of JSON. */
function unquote(value: unknown): unknown {
  return typeof value === "string" ? (parseIfJson(value) ?? value) : value;
}
