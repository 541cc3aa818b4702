import type { Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { prepareWorkspace } from "../context/workspace.ts";
import { openLogger, type LogLevel } from "../lib/log.ts";
import { openModels } from "../models/models.ts";
import { openShell } from "../sandbox/shell.ts";
import { openSkillLibrary } from "../skills/library.ts";
import { openSkillRanker } from "../skills/rank.ts";
import type { Database } from "../store/database.ts";
import { openStore } from "../store/open.ts";
import type { ToolDefinition } from "../tools/define.ts";
import { execTool } from "../tools/exec.ts";
import { listDirTool } from "../tools/list-dir.ts";
import { openMcp } from "../tools/mcp/mcp.ts";
import { mcpTool } from "../tools/mcp/tool.ts";
import { messageTool } from "../tools/message.ts";
import { readFileTool } from "../tools/read-file.ts";
import { recallTool } from "../tools/recall.ts";
import { skillTool } from "../tools/skill.ts";
import { webTools } from "../tools/web/tools.ts";
import { editFileTool, writeFileTool } from "../tools/write-file.ts";
// The one place that constructs the parts and connects them.
import type { Assistant } from "./assistant.ts";
import { withVersions } from "./changes/watch.ts";
import { cronTool } from "./schedule/cron-tool.ts";
import { spawnTool } from "./schedule/spawn-tool.ts";

export async function openAssistant(
  config: Config,
  level: LogLevel = "silent",
  db: Database = openStore(config),
): Promise<Assistant> {
  prepareWorkspace(config);
  const secrets = findSecrets(config);
  const log = await openLogger(level, secrets.mask);
  const shell = openShell(config, secrets, db);
  const mcp = openMcp(config, log);
  const ranker = openSkillRanker(db);
  // A restriction that cannot be enforced stops the start. Otherwise the probe can wait for the first command.
  if (config.tools.exec.enable && !config.tools.exec.network) await shell.confinement();

  const when = (offered: boolean, ...tools: ToolDefinition[]): ToolDefinition[] => (offered ? tools : []);
  const tools = [
    ...when(
      config.tools.file.enable,
      readFileTool(db, secrets),
      writeFileTool(db, secrets),
      editFileTool(db, secrets),
      listDirTool(),
    ),
    ...when(config.tools.exec.enable, execTool(config, shell)),
    skillTool(ranker),
    ...webTools(config),
    messageTool(secrets),
    cronTool(config, db),
    spawnTool(db),
    recallTool(db),
    ...when(Object.keys(config.tools.mcpServers).length > 0, mcpTool(mcp)),
  ];
  const skills = openSkillLibrary(config, secrets, db);
  return withVersions({ config, secrets, log, db, shell, mcp, tools, skills, ranker, models: openModels(config, db) });
}

export async function closeAssistant({ mcp, db }: Assistant): Promise<void> {
  await mcp.close();
  db.close();
}
