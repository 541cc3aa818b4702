// Installs and removes the gateway as a service of the user's, under systemd or launchd.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { completeSettings, enabledChannels } from "../../config/channels.ts";
import type { Config } from "../../config/config.ts";
import { configPath, realPath } from "../../config/paths.ts";
import { PROVIDERS } from "../../config/providers.ts";
import { OperationError, describeError, UsageError } from "../../lib/errors.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { requireAccess, resolveModel } from "../../models/resolve.ts";
import { launchd } from "./launchd.ts";
import type { ServiceDefinition, SupervisorCommand } from "./supervisor.ts";
import { systemd } from "./systemd.ts";

export interface ServicePlan extends ServiceDefinition {
  /** The variables of this shell that the gateway needs, and the private file that carries them. */
  variables: Record<string, string>;
  variablesFile: string;
}

/** `program` is the command that starts the gateway, without its `--config`. */
export function planService(config: Config, program: string[], platform: string = process.platform): ServicePlan {
  const define = { linux: systemd, darwin: launchd }[platform];
  if (!define) throw new UsageError("A service needs systemd or launchd. Here, use pm2 with ecosystem.config.cjs.");
  const { paths, env } = config;
  const variablesFile = join(paths.state, "service.env");
  // Pass --config only if the file exists. The gateway refuses a named config that is missing, but can run with no
  // config and a key in the environment.
  const place = existsSync(paths.config) ? ["--config", paths.config] : [];
  // Other users can ask the supervisor for a service's environment. So the keys are kept in a private file, which a
  // shell reads just before it starts the gateway.
  const command = ["/bin/sh", "-c", '. "$0" && exec "$@"', variablesFile, ...program, ...place];
  const definition = define(config, { name: serviceName(paths.config), command, path: env.PATH ?? "/usr/bin:/bin" });
  return { ...definition, variables: neededVariables(config), variablesFile };
}

/** One for each config, so that two bots coexist. Python nanobot's service is `nanobot-gateway`. */
function serviceName(file: string): string {
  if (file === realPath(configPath())) return "nanobot-ts";
  const stem = basename(file) === "config.json" ? basename(dirname(file)) : basename(file, ".json");
  return ["nanobot-ts", ...(stem.slice(0, 40).match(/[a-z\d]+/gi) ?? []), fingerprint(file).slice(0, 6)].join("-");
}

/** Writes the service's files and starts it. A gateway that could not start is refused, since only its log would say so. */
export function installService(config: Config, plan: ServicePlan): void {
  requireAccess(config, resolveModel(config).endpoint);
  for (const name of enabledChannels(config)) completeSettings(config, name);
  for (const [file, text] of [
    [plan.variablesFile, environmentFile(plan.variables)],
    [plan.file, plan.text],
  ] as const) {
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileAtomic.sync(file, text, { mode: 0o600 });
    } catch (error) {
      throw new OperationError(`Cannot write ${file}: ${describeError(error)}`, { cause: error });
    }
  }
  runCommands(config, plan.start, `${plan.file} is written, but the service is not running`);
}

/** Stops the service and deletes its files. Returns false if none was installed. */
export function uninstallService(config: Config, plan: ServicePlan): boolean {
  if (!existsSync(plan.file)) return false;
  try {
    runCommands(config, plan.stop, `${plan.file} is removed, but the service may still be running`);
  } finally {
    for (const file of [plan.file, plan.variablesFile]) rmSync(file, { force: true });
  }
  runCommands(config, plan.afterRemoval, "The service is removed");
  return true;
}

function runCommands({ env }: Config, steps: SupervisorCommand[], state: string): void {
  for (const { command, mayFail } of steps) {
    const [program, ...args] = command;
    const { status, error, stderr } = spawnSync(program, args, { env, encoding: "utf8", timeout: 60_000 });
    if (status === 0 || mayFail) continue;
    const cause = error ? describeError(error) : stderr.trim() || `exit code ${status}`;
    throw new OperationError(
      `${state}: \`${command.join(" ")}\` failed (${cause}). Run this from a login session of your own, or use pm2.`,
    );
  }
}

const ALWAYS_READ =
  /^(ANTHROPIC_(AUTH_TOKEN|BASE_URL)|(https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|TZ|LANG|LC_ALL)$/i;

/** The variables of this shell that the gateway needs. A service would otherwise start without them. */
function neededVariables({ env, text = "", tools, agents }: Config): Record<string, string> {
  const named = new Set([
    ...[...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => name),
    ...Object.values(PROVIDERS).map(({ keyVariable }) => keyVariable),
    ...tools.exec.allowedEnvKeys,
  ]);
  // If the config names a time zone, TZ was set by loading the config and not by the shell.
  const isFromShell = (name: string): boolean => name !== "TZ" || !agents.defaults.timezone;
  const isNeeded = (name: string): boolean => named.has(name) || (ALWAYS_READ.test(name) && isFromShell(name));
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && /^[a-z_]\w*$/i.test(name) && isNeeded(name) ? [[name, value]] : [],
    ),
  );
}

/** The variables as a script for `sh`. */
function environmentFile(variables: Record<string, string>): string {
  const lines = Object.entries(variables).map(
    ([name, value]) => `export ${name}='${value.replaceAll("'", "'\\''")}'\n`,
  );
  return `# Written by: nanobot gateway install-service\n${lines.join("")}`;
}
