import type { Config } from "../config/config.ts";
import type { Database } from "../store/database.ts";
import { defineTool, type ToolDefinition } from "./define.ts";

export function cronTool(_config: Config, _db: Database): ToolDefinition {
  return defineTool({ name: "cron", description: "Not built yet.", parameters: {}, run: () => "Not built yet." });
}
