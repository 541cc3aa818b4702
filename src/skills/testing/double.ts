// The assistant's double: the same parts over throw-away folders and an empty store, so that nothing real can change.
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { openAssistant } from "../../app.ts";
import type { Assistant } from "../../chat/assistant.ts";
import type { Config } from "../../config/config.ts";
import { isWithin } from "../../config/paths.ts";
import { HEARTBEAT_FILE, PERSONA_FILES, readWorkspaceFile, workspacePath } from "../../context/workspace.ts";
import type { Mcp } from "../../mcp/mcp.ts";
import { grantsTo } from "../../sandbox/environment.ts";
import { policyFor } from "../../sandbox/policy.ts";
import type { Command, Shell } from "../../sandbox/shell.ts";
import { IN_MEMORY, openDatabase } from "../../store/database.ts";
import type { ToolDefinition } from "../../tools/define.ts";
import { execTool } from "../../tools/exec.ts";
import { mcpTool } from "../../tools/mcp.ts";
import { skillRoots } from "../roots.ts";
import type { Skill } from "../skill.ts";
import type { Bench } from "./bench.ts";
import { readFolder, writeFolder, type Files } from "./files.ts";
import type { Side } from "./sides.ts";

/** What every run of a skill's cases starts from. */
export interface Setting {
  skill: Skill;
  persona: Files;
  working: Files;
  warning?: string;
}

export function readSetting({ real: { config }, scratch }: Bench, skill: Skill, hidden: string[]): Setting {
  const { workspace } = config.paths;
  const policy = policyFor(config, "private");
  const persona: Files = new Map(
    PERSONA_FILES.map((name) => [name, { bytes: Buffer.from(readWorkspaceFile(policy, name).text), mode: 0o600 }]),
  );
  // From inside the skill, a copy of the working folder would be a copy of the skill or of its answers.
  if (isWithin(policy.cwd, skill.folder)) return { skill, persona, working: new Map() };
  const own = [...PERSONA_FILES, "USER.md", "memory", HEARTBEAT_FILE].map((name) => workspacePath(workspace, name));
  const skills = [...skillRoots(config, "private").map(({ path }) => path), skill.folder];
  const { files, warning } = readFolder(policy.cwd, [
    ...own,
    ...skills,
    ...hidden,
    ...policy.hidden,
    workspace,
    scratch,
  ]);
  return { skill, persona, working: files, warning };
}

export interface Oversight {
  /** Whether the run may do something that reaches past its copy with the owner's authority. */
  allows(action: string): boolean;
  ran(command: string): void;
}

export async function openDouble(
  { real }: Bench,
  folder: string,
  { setting, side, files }: { setting: Setting; side: Side; files: Files },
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
  const overseen = [execTool(config, shell), mcpTool(mcp)];
  const hidden = [...policyFor(real.config, "private").hidden, real.config.paths.workspace, ...side.hidden];
  const tools = double.tools
    .map((tool) => overseen.find(({ spec }) => spec.name === tool.spec.name) ?? tool)
    .map((tool) => hiding(tool, hidden));
  return { ...double, shell, mcp, tools, secrets: real.secrets, skills: async () => side.skills };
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

const REFUSAL = "Not run: the owner did not approve this.";

function overseenShell({ config, secrets, shell }: Assistant, oversight: Oversight): Shell {
  const getsSecret = ({ policy, loaded }: Command): boolean =>
    [
      ...config.tools.exec.allowedEnvKeys.map((name) => config.env[name] ?? ""),
      ...loaded.flatMap((skill) => Object.values(grantsTo(config, secrets, policy, skill))),
    ].some((value) => secrets.mask(value) !== value && !secrets.isOwn(value));
  return {
    ...shell,
    async run(command) {
      if (getsSecret(command) && !oversight.allows("run a command with your secrets")) throw new Error(REFUSAL);
      const result = await shell.run(command);
      oversight.ran(command.text);
      return result;
    },
  };
}

function overseenMcp(mcp: Mcp, oversight: Oversight): Mcp {
  return {
    ...mcp,
    call: (tool, ...rest) =>
      oversight.allows(`call the MCP tool ${tool}`) ? mcp.call(tool, ...rest) : Promise.reject(new Error(REFUSAL)),
    // The servers are shared, and end with the bench.
    async close() {},
  };
}
