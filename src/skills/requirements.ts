// Checks what a skill says that it needs: programs, variables, an operating system and MCP servers.
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import { missingServers } from "../domain/mcp-names.ts";
import type { Manifest } from "../domain/skill.ts";
import { findProgram, sandboxPath, unconfinedEnvironment } from "../sandbox/environment.ts";
import { grantsTo, needsStandIn, sharedGrants, type Grantee } from "../sandbox/grants.ts";
import type { Policy } from "../sandbox/policy.ts";

const PLATFORMS: Record<string, string> = { macos: "darwin", mac: "darwin", osx: "darwin", windows: "win32" };

export type SkillNeeds = Grantee & Pick<Manifest, "requires" | "allowedTools" | "install">;

/**
 * Returns a function that lists a skill's unmet requirements. It uses the PATH and variables that `exec` will really
 * have.
 */
export function requirementCheck(config: Config, secrets: Secrets, policy: Policy): (skill: SkillNeeds) => string[] {
  const path = sandboxPath(config, policy);
  const env = unconfinedEnvironment(config, policy);
  const shared = sharedGrants(config, secrets, policy);
  const servers = Object.entries(config.tools.mcpServers).filter(
    ([, server]) => (policy.audience === "private" || server.guests) && server.enabledTools.length > 0,
  );
  const programs = new Map<string, boolean>();
  const installed = (name: string): boolean => {
    if (!programs.has(name)) programs.set(name, findProgram(name, path) !== undefined);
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
    const granted = variables.length > 0 ? [...shared, ...grantsTo(config, secrets, policy, skill)] : [];
    const missing = variables.filter((name) => !env[name] && !granted.some((each) => each.name === name && each.value));
    if (skill.isGrantSuspended && hasSecrets(config, skill)) {
      lacks.push(
        `gets none of the secrets that were given to another skill of its name, until the owner sends /secret confirm ${skill.name}, or runs nanobot secrets confirm ${skill.name}`,
      );
    } else {
      for (const name of missing) lacks.push(`needs ${name}${howToGrant(name, skill, policy)}`);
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

function hasSecrets({ skills }: Config, { name, folderEntry = name }: Grantee): boolean {
  return [name, folderEntry].some((key) => {
    const { env = {}, raw = [] } = skills.entries[key] ?? {};
    return Object.entries(env).some(([variable, value]) => raw.includes(variable) || needsStandIn(variable, value));
  });
}

function howToGrant(variable: string, { name, source, hasContestedName }: Grantee, { audience }: Policy): string {
  if (audience !== "private") return ", which only the owner has";
  if (hasContestedName) return ", whose grant may be meant for another skill of its name: rename one";
  if (source === "project") return " granted in tools.exec.allowedEnvKeys";
  return `, which the owner gives with /secret ${name} ${variable} VALUE`;
}
