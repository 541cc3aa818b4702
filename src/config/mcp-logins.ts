// Reads the OAuth logins to MCP servers. They lie in one private file in the state folder, which no sandbox shows.
// It is a file and not a table because secrets are masked before the database is open.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isMissing } from "../lib/errors.ts";
import { fileStamp } from "../lib/file-stamp.ts";
import { isRecord, parseIfJson } from "../lib/text/keys.ts";
import { commandFor, type Config } from "./config.ts";
import type { McpServerSettings } from "./schema.ts";

export const MCP_LOGINS_FILE = "mcp-logins.json";

export interface McpLogin {
  /** The server that the tokens are for. They are never sent to another, even if the config gives it this name. */
  url: string;
  accessToken: string;
  refreshToken?: string;
  /** The access token before the last refresh. It may still work, so it is still masked. */
  previousToken?: string;
  /** When to refresh: a little before the access token runs out. */
  refreshAt?: number;
  /** Set once the server has refused the login for good. `told` if the owner has had a notice of that. */
  expired?: "untold" | "told";
  client: { client_id: string; client_secret?: string; token_endpoint_auth_method?: string };
  /** What discovery found: who issues the tokens, that issuer's metadata, and the resource that they are for. */
  issuer: string;
  metadata?: Record<string, unknown>;
  resource?: string;
}

export function mcpLoginsPath(state: string): string {
  return join(state, MCP_LOGINS_FILE);
}

/** By the server's name. A damaged file counts as empty: logging in again is the only cure, and replaces it. */
export function readMcpLogins(state: string): Map<string, McpLogin> {
  try {
    const saved = parseIfJson(readFileSync(mcpLoginsPath(state), "utf8"));
    const logins = Object.entries(isRecord(saved) ? (saved as Record<string, McpLogin | null>) : {});
    return new Map(logins.flatMap(([name, login]) => (login?.client ? [[name, login]] : [])));
  } catch (error) {
    if (isMissing(error)) return new Map();
    throw error;
  }
}

/** Changes whenever a login does. */
export function mcpLoginsStamp(state: string): string {
  return fileStamp(mcpLoginsPath(state));
}

/** Whether a server is remote, and the config gives it no credential of its own. */
export function takesLogin({ url, command, headers }: McpServerSettings): boolean {
  return url !== undefined && !command && !Object.keys(headers).some((name) => /^authorization$/i.test(name));
}

export function findMcpLogin(state: string, name: string, settings: McpServerSettings): McpLogin | undefined {
  const login = takesLogin(settings) ? readMcpLogins(state).get(name) : undefined;
  return login?.url === settings.url ? login : undefined;
}

export function describeExpiry(config: Config, name: string): string {
  const command = commandFor(config, `mcp login ${name}`);
  return `The login to the MCP server ${name} has expired. On the machine that runs nanobot, run: ${command}`;
}
