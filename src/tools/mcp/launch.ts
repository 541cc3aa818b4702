// The command line, folder and environment with which a local MCP server is started.
import { mkdirSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { configuredPath, type Config } from "../../config/config.ts";
import { expandPath, isWithin } from "../../config/paths.ts";
import type { McpServerSettings } from "../../config/schema.ts";
import { findSecrets } from "../../config/secrets.ts";
import { proxyEnvironment } from "../../lib/http/proxy.ts";

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Who and where the user is, and the certificates that npx or uvx needs to reach its registry. */
const INHERITED = /^(HOME|USER|LOGNAME|SHELL|LANG|LC_ALL|TZ|TMPDIR|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;

/** A server runs unconfined, so by default it finds no program, module or setting in a folder that the agent writes. */
export function launchOf(name: string, settings: McpServerSettings, config: Config): Launch {
  const key = `tools.mcpServers.${name}`;
  const { command, args } = settings;
  if (!command) throw new Error(`${key} needs a command or a url`);

  const secrets = findSecrets(config);
  // A placeholder key such as "none" is not masked, and is no secret.
  const own = Object.entries(settings.env).find(([, value]) => secrets.isOwn(value) && secrets.mask(value) !== value);
  if (own) throw new Error(`${key}.env.${own[0]} is one of nanobot's own keys. Give the server a separate key`);

  const cwd = settings.cwd
    ? configuredPath(config, settings.cwd)
    : join(config.paths.state, "mcp", name.replace(/[^\p{L}\p{N}-]/gu, "_"));
  if (!settings.cwd) mkdirSync(cwd, { recursive: true, mode: 0o700 });
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${key}.cwd: ${cwd} is not a folder`);

  const located = (path: string): string => (settings.cwd ? expandPath(path, cwd) : configuredPath(config, path));
  return {
    command: command.includes("/") ? located(command) : command,
    args: args.map((arg) => (arg.startsWith("~/") ? expandPath(arg) : arg)),
    cwd,
    env: environmentOf(settings, config),
  };
}

export function environmentOf(settings: McpServerSettings, config: Config): NodeJS.ProcessEnv {
  const inherited = Object.entries(config.env).filter(([variable]) => INHERITED.test(variable));
  return {
    ...Object.fromEntries(inherited.toSorted(([a], [b]) => (a < b ? -1 : 1))),
    ...proxyVariables(settings, config),
    PATH: trustedPath(config),
    ...settings.env,
  };
}

function proxyVariables({ proxy, env }: McpServerSettings, config: Config): Record<string, string> {
  return proxyEnvironment(proxy ? { http_proxy: proxy, https_proxy: proxy, all_proxy: proxy } : config.env, env);
}

function trustedPath({ env, paths }: Config): string {
  const writable = [paths.workspace, ...(paths.project ? [paths.project] : [])];
  const isTrusted = (folder: string): boolean => isAbsolute(folder) && !writable.some((open) => isWithin(folder, open));
  return (env.PATH ?? "").split(delimiter).filter(isTrusted).join(delimiter) || "/usr/local/bin:/usr/bin:/bin";
}
