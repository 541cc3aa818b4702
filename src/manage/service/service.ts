// The gateway as a service of the user's own: what systemd and launchd have in common.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Config } from "../../config/config.ts";
import { configPath, realPath } from "../../config/paths.ts";
import { describeError, UsageError } from "../../lib/errors.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { environmentFile, neededVariables } from "./environment.ts";
import { launchd } from "./launchd.ts";
import type { Definition, Step } from "./supervisor.ts";
import { systemd } from "./systemd.ts";

export interface Plan extends Definition {
  /** The variables of this shell that the gateway needs, and the private file that carries them. */
  variables: Record<string, string>;
  variablesFile: string;
}

/** `program` is the command that starts the gateway, without its `--config`. */
export function planService(config: Config, program: string[], platform: string = process.platform): Plan {
  const define = { linux: systemd, darwin: launchd }[platform];
  if (!define) throw new UsageError("A service needs systemd or launchd. Here, use pm2 with ecosystem.config.cjs.");
  const { paths, env } = config;
  const variablesFile = join(paths.state, "service.env");
  // A config that is named must exist, and a key in the environment is enough without one.
  const place = existsSync(paths.config) ? ["--config", paths.config] : [];
  // Anyone may ask a supervisor for a service's environment, so the keys are read only once the service has started.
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

export function installService(config: Config, plan: Plan): void {
  for (const [file, text] of [
    [plan.variablesFile, environmentFile(plan.variables)],
    [plan.file, plan.text],
  ] as const) {
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileAtomic.sync(file, text, { mode: 0o600 });
    } catch (error) {
      throw new Error(`Cannot write ${file}: ${describeError(error)}`, { cause: error });
    }
  }
  perform(config, plan.start, `${plan.file} is written, but the service is not running`);
}

/** Returns whether there was one. */
export function uninstallService(config: Config, plan: Plan): boolean {
  if (!existsSync(plan.file)) return false;
  try {
    perform(config, plan.stop, `${plan.file} is removed, but the service may still be running`);
  } finally {
    for (const file of [plan.file, plan.variablesFile]) rmSync(file, { force: true });
  }
  perform(config, plan.forget, "The service is removed");
  return true;
}

function perform({ env }: Config, steps: Step[], state: string): void {
  for (const { command, mayFail } of steps) {
    const [program, ...args] = command;
    const { status, error, stderr } = spawnSync(program, args, { env, encoding: "utf8", timeout: 60_000 });
    if (status === 0 || mayFail) continue;
    const cause = error ? describeError(error) : stderr.trim() || `exit code ${status}`;
    throw new Error(
      `${state}: \`${command.join(" ")}\` failed (${cause}). Run this from a login session of your own, or use pm2.`,
    );
  }
}
