// The assistant that one trial runs in. It has throw-away folders and an empty store, so the owner's files and history
// cannot change. Its commands and MCP calls are real, so those that act as the owner pass an ApprovalGate.
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { openAssistant } from "../../../assistant/app.ts";
import type { Assistant } from "../../../assistant/assistant.ts";
import { manageForModel } from "../../../assistant/commands/skill-actions.ts";
import { cronTool } from "../../../assistant/schedule/cron-tool.ts";
import type { Config } from "../../../config/config.ts";
import { isWithin } from "../../../config/paths.ts";
import { HEARTBEAT_FILE, PERSONA_FILES, workspacePath } from "../../../config/workspace-files.ts";
import { readWorkspaceFile } from "../../../context/workspace.ts";
import type { Skill } from "../../../domain/skill.ts";
import { grantsOfCommand } from "../../../sandbox/grants.ts";
import { policyFor } from "../../../sandbox/policy.ts";
import type { SandboxPool } from "../../../sandbox/pool.ts";
import { openShell, type ShellCommand, type Shell } from "../../../sandbox/shell.ts";
import { skillRoots } from "../../../skills/discover.ts";
import type { SkillRanker } from "../../../skills/rank.ts";
import { readFolder, writeFolder, type FileCopies } from "../../../skills/test-files.ts";
import { IN_MEMORY, openDatabase } from "../../../store/database.ts";
import type { ToolDefinition } from "../../../tools/define.ts";
import { execTool } from "../../../tools/exec.ts";
import type { Mcp } from "../../../tools/mcp/mcp.ts";
import { mcpTool } from "../../../tools/mcp/tool.ts";
import { skillTool } from "../../../tools/skill.ts";
import { sealedConfig, sealedTool } from "./sealed.ts";
import type { EvalSession } from "./session.ts";
import type { Variant } from "./variants.ts";

/** The files that every trial of a skill starts with: the persona, and a copy of the working folder. */
export interface TrialFixture {
  skill: Skill;
  persona: FileCopies;
  working: FileCopies;
  warning?: string;
}

export function readFixture(
  { real: { config }, scratch, sealed }: EvalSession,
  skill: Skill,
  hidden: string[],
): TrialFixture {
  const { workspace } = config.paths;
  const policy = policyFor(config, "private");
  const persona: FileCopies = new Map(
    PERSONA_FILES.map((name) => [name, { bytes: Buffer.from(readWorkspaceFile(policy, name).text), mode: 0o600 }]),
  );
  // When started inside the skill's folder, copy nothing: the copy would hold the skill or its expected answers.
  if (sealed || isWithin(policy.cwd, skill.folder)) return { skill, persona, working: new Map() };
  const own = [...PERSONA_FILES, "USER.md", "memory", HEARTBEAT_FILE].map((name) => workspacePath(workspace, name));
  const skills = [...skillRoots(config, "private").map(({ path }) => path), skill.folder];
  const skipped = [...own, ...skills, ...hidden, ...policy.hidden, workspace, scratch];
  const { files, warning } = readFolder(policy.cwd, skipped);
  return { skill, persona, working: files, warning };
}

export async function openIsolatedAssistant(
  { real, sealed }: EvalSession,
  folder: string,
  { fixture, variant, files, example }: { fixture: TrialFixture; variant: Variant; files: FileCopies; example: string },
  gate: ApprovalGate,
): Promise<Assistant> {
  const config = sealed
    ? await sealedConfig(isolatedConfig(folder, real.config), real.shell)
    : isolatedConfig(folder, real.config);
  const { workspace, project = workspace } = config.paths;
  writeFolder(workspace, fixture.persona);
  writeFolder(project, new Map([...fixture.working, ...files]));
  // Link the skill into the working folder, since instructions often give a script's path from there.
  const from = policyFor(real.config, "private").cwd;
  const link = join(project, relative(from, dirname(fixture.skill.path)));
  if (variant.skill && isWithin(link, project) && !existsSync(link)) {
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(variant.skill.folder, link);
  }

  const isolated = await openAssistant(config, "silent", openDatabase(IN_MEMORY));
  // A sealed run has a shell and MCP client of its own, made from a config that grants nothing.
  const [shell, mcp] = sealed
    ? [recordedShell(isolated.shell, gate), isolated.mcp]
    : [gatedShell(real, isolated.shell.sandboxes, gate), gatedMcp(real.mcp, gate)];
  // Skills are ranked by the real index and history, but without the example that is being tested.
  const ranker: SkillRanker = {
    rank: (skills, query, options) => real.ranker.rank(skills, query, { ...options, without: example }),
  };
  // A test must not change the owner's time zone.
  const replacements = [
    execTool(config, shell),
    mcpTool(mcp),
    skillTool(ranker, (...call) => manageForModel(isolated, ...call)),
    cronTool(isolated, async () => {}),
  ];
  const hidden = [...policyFor(real.config, "private").hidden, real.config.paths.workspace, ...variant.hidden];
  const tools = isolated.tools
    .map((tool) => replacements.find(({ spec }) => spec.name === tool.spec.name) ?? tool)
    .map((tool) => withHiddenPaths(tool, hidden))
    .flatMap((tool) => (sealed ? sealedTool(tool, variant) : tool));
  return { ...isolated, shell, mcp, tools, ranker, secrets: real.secrets, skills: async () => variant.skills };
}

function isolatedConfig(folder: string, real: Config): Config {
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
    embeddings: {},
    tools: { ...real.tools, exec: { ...real.tools.exec, sandboxRoBinds: binds, sandboxRwBinds: [] } },
  };
}

function withHiddenPaths(tool: ToolDefinition, hidden: string[]): ToolDefinition {
  return {
    ...tool,
    run(input, context, signal) {
      const policy = { ...context.policy, hidden: [...context.policy.hidden, ...hidden] };
      return tool.run(input, { ...context, policy }, signal);
    },
  };
}

export interface ApprovalGate {
  /** Whether the run may do something that acts with the owner's authority, outside its throw-away folders. */
  allows(action: string): boolean;
  ran(command: string): void;
}

const REFUSAL = "Not run: the owner did not approve this.";

/** Runs commands with the owner's real settings, in the trial's own `sandboxes`. */
function gatedShell({ config, secrets, db }: Assistant, sandboxes: SandboxPool, gate: ApprovalGate): Shell {
  const shell = openShell(config, secrets, db, sandboxes);
  const getsSecret = ({ policy, loaded }: ShellCommand): boolean =>
    grantsOfCommand(config, secrets, policy, loaded).some(({ form }) => form !== "plain");
  return {
    ...shell,
    async run(command) {
      if (getsSecret(command) && !gate.allows("run a command with your secrets")) throw new Error(REFUSAL);
      return recordedShell(shell, gate).run(command);
    },
  };
}

function recordedShell(shell: Shell, gate: ApprovalGate): Shell {
  return {
    ...shell,
    async run(command) {
      const result = await shell.run(command);
      gate.ran(command.text);
      return result;
    },
  };
}

function gatedMcp(mcp: Mcp, gate: ApprovalGate): Mcp {
  return {
    ...mcp,
    call: (tool, ...rest) =>
      gate.allows(`call the MCP tool ${tool}`) ? mcp.call(tool, ...rest) : Promise.reject(new Error(REFUSAL)),
    // The servers belong to the real assistant, which closes them when the session ends.
    async close() {},
  };
}
