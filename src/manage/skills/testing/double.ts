import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { openAssistant } from "../../../assistant/app.ts";
import type { Assistant } from "../../../assistant/assistant.ts";
import { cronTool } from "../../../assistant/schedule/cron-tool.ts";
import type { Config } from "../../../config/config.ts";
import { isWithin } from "../../../config/paths.ts";
import { policyFor } from "../../../sandbox/policy.ts";
import type { SkillRanker } from "../../../skills/rank.ts";
import { writeFolder, type Files } from "../../../skills/test-files.ts";
import { IN_MEMORY, openDatabase } from "../../../store/database.ts";
import type { ToolDefinition } from "../../../tools/define.ts";
import { execTool } from "../../../tools/exec.ts";
import { mcpTool } from "../../../tools/mcp/tool.ts";
// The assistant's double: the same parts over throw-away folders and an empty store, so that nothing real can change.
import { skillTool } from "../../../tools/skill.ts";
import type { Bench } from "./bench.ts";
import { overseenMcp, overseenShell, type Oversight } from "./oversight.ts";
import type { Setting } from "./setting.ts";
import type { Side } from "./sides.ts";

export async function openDouble(
  { real }: Bench,
  folder: string,
  { setting, side, files, example }: { setting: Setting; side: Side; files: Files; example: string },
  oversight: Oversight,
): Promise<Assistant> {
  const config = configIn(folder, real.config);
  const { workspace, project = workspace } = config.paths;
  writeFolder(workspace, setting.persona);
  writeFolder(project, new Map([...setting.working, ...files]));
  // Instructions often give a script's path from the working folder.
  const from = policyFor(real.config, "private").cwd;
  const link = join(project, relative(from, dirname(setting.skill.path)));
  if (side.skill && isWithin(link, project) && !existsSync(link)) {
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(side.skill.folder, link);
  }

  const double = await openAssistant(config, "silent", openDatabase(IN_MEMORY));
  const [shell, mcp] = [overseenShell(real, oversight), overseenMcp(real.mcp, oversight)];
  // Skills are ranked by the real index and history, but without the example that is being tested.
  const ranker: SkillRanker = {
    rank: (skills, query, options) => real.ranker.rank(skills, query, { ...options, without: example }),
  };
  // A test must not change the owner's time zone.
  const overseen = [
    execTool(config, shell),
    mcpTool(mcp),
    skillTool(ranker),
    cronTool(config, double.db, async () => {}),
  ];
  const hidden = [...policyFor(real.config, "private").hidden, real.config.paths.workspace, ...side.hidden];
  const tools = double.tools
    .map((tool) => overseen.find(({ spec }) => spec.name === tool.spec.name) ?? tool)
    .map((tool) => hiding(tool, hidden));
  return { ...double, shell, mcp, tools, ranker, secrets: real.secrets, skills: async () => side.skills };
}

function configIn(folder: string, real: Config): Config {
  const { workspace, project = workspace } = real.paths;
  const policy = policyFor(real, "private");
  const own = [workspace, project, policy.home, policy.tmp];
  const binds = [...policy.readable, ...policy.writable.filter((path) => !own.includes(path))];
  return {
    ...real,
    paths: {
      home: join(folder, "home"),
      config: real.paths.config,
      database: join(folder, "unused.db"),
      state: join(folder, "state"),
      workspace: join(folder, "workspace"),
      project: project === workspace ? undefined : join(folder, "project"),
    },
    skills: { ...real.skills, extraDirs: [] },
    tools: { ...real.tools, exec: { ...real.tools.exec, sandboxRoBinds: binds, sandboxRwBinds: [] } },
  };
}

function hiding(tool: ToolDefinition, hidden: string[]): ToolDefinition {
  return {
    ...tool,
    run(input, scope, signal) {
      const policy = { ...scope.policy, hidden: [...scope.policy.hidden, ...hidden] };
      return tool.run(input, { ...scope, policy }, signal);
    },
  };
}
