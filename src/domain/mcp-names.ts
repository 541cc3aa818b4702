// How MCP tools are named, and how a name in a skill's `allowed-tools` is matched to a server and a tool.

/** The server and tool that a name refers to. `tool` may end in `*`, and `*` alone means all of the server's tools. */
export interface McpReference {
  server: string;
  tool: string;
}

/** `mcp_server_tool`, or `mcp__server__tool` as other programs write it. */
const FULL_NAME = /^mcp(__?)(.+)$/i;

/** The one name by which the model knows a tool. */
export function toolName(server: string, tool: string): string {
  return `mcp_${server}_${tool}`;
}

/** Ignores letter case and punctuation, which people and other programs often change. */
function loose(name: string): string {
  return name.replace(/[^\p{L}\p{N}*]/gu, "_").toLowerCase();
}

export function matches(pattern: string, name: string): boolean {
  return pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
}

export function matchesLoosely(pattern: string, name: string): boolean {
  return matches(loose(pattern), loose(name));
}

/** Every way to read a name. There can be several: with servers `git` and `git_hub`, `mcp_git_hub_log` fits both. */
export function references(name: string, servers: string[]): McpReference[] {
  const [, separator, rest = ""] = FULL_NAME.exec(name) ?? [];
  return servers.flatMap((server) => {
    if (name === server || (separator && matchesLoosely(rest, server))) return [{ server, tool: "*" }];
    const prefix = server + separator;
    const inside = separator && loose(rest).startsWith(loose(prefix));
    return inside ? [{ server, tool: rest.slice(prefix.length) || "*" }] : [];
  });
}

/** The servers that a skill names in `requires.mcp` or `allowed-tools`, and that are not configured. */
export function missingServers(allowedTools: string[], configured: string[], required: string[] = []): string[] {
  const absent = required.filter((name) => !configured.some((server) => loose(server) === loose(name)));
  const missing = allowedTools.flatMap((name) => {
    const [, separator, rest = ""] = FULL_NAME.exec(name) ?? [];
    if (!separator || references(name, configured).length > 0) return [];
    return rest.split(separator)[0]?.replace(/\*$/, "") || [];
  });
  return [...new Set([...absent, ...missing])];
}
