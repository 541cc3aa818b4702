import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { describeError, errorCode, isMissing, UsageError } from "../lib/errors.ts";
import { decodeText } from "../lib/text/decode.ts";
import { parseJsonc } from "../lib/text/json.ts";
import { withLineNumbers } from "./lines.ts";
import { normalize, type Findings } from "./normalize.ts";
import { configPath, realPath, expandPath, locate, type Paths } from "./paths.ts";
import { configSchema, type Settings } from "./schema.ts";

export interface Config extends Settings {
  paths: Paths;
  /** The file as it was read, if there is one. */
  text: string | undefined;
  findings: Findings;
  /** The environment that nanobot was started in. */
  env: NodeJS.ProcessEnv;
}

export interface ConfigOptions {
  config?: string;
  workspace?: string;
  /** The terminal's current folder. The gateway has none. */
  cwd?: string;
}

export function loadConfig(options: ConfigOptions, env: NodeJS.ProcessEnv = process.env): Config {
  const file = configPath(options.config);
  const text = readConfigText(file);
  if (text === undefined && options.config !== undefined) {
    throw new UsageError(`There is no config at ${file}. Check the path, or run: nanobot onboard --config ${file}`);
  }
  const [settings, findings] = parseSettings(text ?? "", file, env);
  const { workspace: configured, timezone } = settings.agents.defaults;
  if (timezone) process.env.TZ = timezone;
  const workspace = options.workspace
    ? expandPath(options.workspace)
    : configured && expandPath(configured, dirname(file));
  return { ...settings, paths: locate(file, workspace, options.cwd), text, findings, env };
}

/** The file's text, or undefined when there is no such file. */
export function readConfigText(file: string): string | undefined {
  try {
    return decodeText(readFileSync(file), "it");
  } catch (error) {
    if (isMissing(error)) return undefined;
    const cause = errorCode(error) === "EISDIR" ? "it is a folder. Name the config.json in it." : describeError(error);
    throw new UsageError(`Cannot read the config ${file}: ${cause}`);
  }
}

export function parseSettings(text: string, file: string, env: NodeJS.ProcessEnv): [Settings, Findings] {
  return checkSettings(parseJson(text, file), env, `Fix the config ${file}:`, text);
}

/**
 * Settings from values as a user writes them. An error lists every fault, under the heading if there is one, and with
 * its line if the file's `text` is given.
 */
export function checkSettings(raw: unknown, env: NodeJS.ProcessEnv, heading?: string, text = ""): [Settings, Findings] {
  const [normal, findings] = normalize(raw, configSchema, env);
  const result = configSchema.safeParse(normal, { jitless: true });
  const issues = result.error?.issues.map(({ path, message }) => `${path.join(".") || "the file"}: ${message}`) ?? [];
  const errors = [...findings.errors, ...issues];
  if (result.success && errors.length === 0) return [result.data, findings];
  throw new UsageError(heading ? [heading, ...withLineNumbers(errors, text)].join("\n  ") : errors.join("\n"));
}

function parseJson(text: string, file: string): unknown {
  try {
    return parseJsonc(text) ?? {};
  } catch (error) {
    throw new UsageError(`Fix the config ${file}, ${describeError(error)}.`);
  }
}

/** A path that the config names: `~` is the home folder, and a relative one starts at the config's folder. */
export function configuredPath(config: Config, path: string): string {
  return expandPath(path, dirname(config.paths.config));
}

/** The sentence that tells the user where a missing credential goes. */
export function whereToPut(config: Config, key: string): string {
  const variable = config.findings.unsetVariables[key];
  return variable
    ? `${key} refers to \${${variable}}, which is not set: export it`
    : `Set ${key} in ${config.paths.config}`;
}

/** A command line that acts on this bot. */
export function commandFor({ paths }: Config, words: string): string {
  return `nanobot ${words}${paths.config === realPath(configPath()) ? "" : ` --config ${paths.config}`}`;
}

/** The config as the gateway sees it: without the terminal's current folder. Scheduled jobs always run with this. */
export function withoutProject(config: Config): Config {
  return { ...config, paths: { ...config.paths, project: undefined } };
}
