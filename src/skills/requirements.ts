// Checks what a skill says that it needs: programs, variables, an operating system and MCP servers.
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import { missingServers } from "../domain/mcp-names.ts";
import type { Manifest, Skill } from "../domain/skill.ts";
import { commandEnvironment, findProgram, grantsTo } from "../sandbox/environment.ts";
import type { Policy } from "../sandbox/policy.ts";

const PLATFORMS: Record<string, string> = { macos: "darwin", mac: "darwin", osx: "darwin", windows: "win32" };

export type SkillNeeds = Pick<Skill, "name" | "source" | "hasContestedName" | "folderName" | "folderEntry"> &
  Pick<Manifest, "requires" | "allowedTools" | "install">;

/**
 * Returns a function that lists a skill's unmet requirements. It uses the PATH and variables that `exec` will really
 * have.
 */
export function requirementCheck(config: Config, secrets: Secrets, policy: Policy): (skill: SkillNeeds) => string[] {
  const env = commandEnvironment(config, secrets, policy);
  const servers = Object.entries(config.tools.mcpServers).filter(
    ([, server]) => (policy.audience === "private" || server.guests) && server.enabledTools.length > 0,
  );
  const programs = new Map<string, boolean>();
  const installed = (name: string): boolean => {
    if (!programs.has(name)) programs.set(name, findProgram(name, env.PATH ?? "") !== undefined);
    return programs.get(name) === true;
  };

  return (skill) => {
    const { bins = [], anyBins = [], env: variables = [], os = [], mcp = [] } = skill.requires ?? {};
    const lacks: string[] = [];
    if (
      os.length > 0 &&
      !os.some((name) => (PLATFORMS[name.toLowerCase()] ?? name.toLowerCase()) === process.platform)
    ) {
      lacks.push(`works only on ${os.join(" or ")}`);
    }
    const how = skill.install ? ` (${skill.install.join("; ")})` : "";
    const absent = bins.filter((name) => !installed(name));
    if (absent.length > 0) lacks.push(`needs ${absent.join(", ")} installed${how}`);
    if (anyBins.length > 0 && !anyBins.some(installed)) {
      lacks.push(`needs one of ${anyBins.join(", ")} installed${how}`);
    }
    for (const name of variables.filter(
      (wanted) => !env[wanted] && !grantsTo(config, secrets, policy, skill)[wanted],
    )) {
      const key = skill.source === "project" ? "tools.exec.allowedEnvKeys" : `skills.entries.${skill.name}.env`;
      const fix = skill.hasContestedName
        ? ", whose grant may be meant for another skill of its name: rename one"
        : ` granted in ${key}`;
      lacks.push(`needs ${name}${policy.audience === "private" ? fix : ", which only the owner has"}`);
    }
    for (const server of missingServers(
      skill.allowedTools ?? [],
      servers.map(([name]) => name),
      mcp,
    )) {
      lacks.push(`needs the MCP server ${server} in tools.mcpServers`);
    }
    return lacks;
  };
}
