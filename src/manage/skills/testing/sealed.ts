// What makes a test run sealed: it has no network and no secrets, so whatever it repeats has no effect in the world.
import type { Config } from "../../../config/config.ts";
import type { Shell } from "../../../sandbox/shell.ts";
import type { ToolDefinition } from "../../../tools/define.ts";
import type { Variant } from "./variants.ts";

/** A tool that is not listed here is left out, so a new one is safe until somebody has thought about it. */
const SEALED_TOOLS = new Set([
  "read_file",
  "write_file",
  "edit_file",
  "list_dir",
  "exec",
  "process",
  "skill",
  "message",
  "cron",
  "recall",
]);
const MAX_STEPS = 15;

/** Only a sandbox can keep a command from the network. Where the machine has none, a sealed run has no commands. */
export async function sealedConfig(config: Config, shell: Pick<Shell, "confinement">): Promise<Config> {
  const { agents, skills, tools, env } = config;
  const enable = tools.exec.enable && typeof (await shell.confinement()) !== "string";
  const { maxToolIterations } = agents.defaults;
  return {
    ...config,
    // A proxy's address may hold a password.
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !/_proxy$/i.test(name))),
    agents: { ...agents, defaults: { ...agents.defaults, maxToolIterations: Math.min(maxToolIterations, MAX_STEPS) } },
    skills: { ...skills, entries: {} },
    tools: {
      ...tools,
      exec: { ...tools.exec, enable, network: false, allowedEnvKeys: [], sandboxRoBinds: [], sandboxRwBinds: [] },
      web: { ...tools.web, enable: false },
      ssrfWhitelist: [],
      mcpServers: {},
    },
  };
}

/** Other skills may keep keys in their folders, so only their instructions can be read, and not by a command. */
export function sealedTool(tool: ToolDefinition, { skill, skills }: Variant): ToolDefinition | [] {
  const { name } = tool.spec;
  if (!SEALED_TOOLS.has(name)) return [];
  const access = { readable: skill ? [skill.folder] : [], shared: name === "exec" ? [] : skills.folders };
  return {
    ...tool,
    run: (input, context, signal) => tool.run(input, { ...context, policy: { ...context.policy, ...access } }, signal),
  };
}
