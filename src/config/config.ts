// Loads the config: reads the file, checks it against the schema, and works out where the bot keeps its things.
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

/** Reads the config, and moves this process into its time zone. */
export function loadConfig(options: ConfigOptions, env: NodeJS.ProcessEnv = process.env): Config {
  const config = readConfig(options, env);
  const { timezone } = config.agents.defaults;
  if (timezone) process.env.TZ = timezone;
  return config;
}

/** Reads and checks the config, with no effect on this process. */
export function readConfig(options: ConfigOptions, env: NodeJS.ProcessEnv): Config {
  const { file, text } = readNamedConfig(options);
  const [settings, findings] = parseSettings(text ?? "", file, env);
  const workspace = options.workspace ? expandPath(options.workspace) : workspaceIn(settings, file);
  return { ...settings, paths: locate(file, workspace, options.cwd), text, findings, env };
}

/** The path of the config that the options name, and its text. Only the default config may be missing. */
export function readNamedConfig(options: ConfigOptions): { file: string; text: string | undefined } {
  const file = configPath(options.config);
  const text = readConfigText(file);
  if (text === undefined && options.config !== undefined) {
    throw new UsageError(`There is no config at ${file}. Check the path, or run: nanobot onboard --config ${file}`);
  }
  return { file, text };
}

/** The workspace that the settings of this config file name, if they name one. */
function workspaceIn({ agents }: Settings, file: string): string | undefined {
  return agents.defaults.workspace && expandPath(agents.defaults.workspace, dirname(file));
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
  return checkSettings(parseConfigJson(text, file), env, `Fix the config ${file}:`, text);
}

/**
 * Settings from values as a user writes them. An error lists every fault, under the heading if there is one, and with
 * its line if the file's `text` is given.
 */
export function checkSettings(raw: unknown, env: NodeJS.ProcessEnv, heading?: string, text = ""): [Settings, Findings] {
  const [settings, findings] = validate(raw, env);
  if (settings) return [settings, findings];
  throw new UsageError(
    heading ? [heading, ...withLineNumbers(findings.errors, text)].join("\n  ") : findings.errors.join("\n"),
  );
}

/** Everything that `loadConfig` would refuse or warn about in a parsed config file. */
export function findFaults(raw: unknown, file: string, env: NodeJS.ProcessEnv): Findings {
  const [settings, findings] = validate(raw, env);
  try {
    if (settings) locate(file, workspaceIn(settings, file), undefined);
    return findings;
  } catch (error) {
    return { ...findings, errors: [`agents.defaults.workspace: ${describeError(error)}`] };
  }
}

/** There are settings only if there is no error. */
function validate(raw: unknown, env: NodeJS.ProcessEnv): [Settings | undefined, Findings] {
  const [normal, findings] = normalize(raw, configSchema, env);
  const result = configSchema.safeParse(normal, { jitless: true });
  const issues = result.error?.issues.map(({ path, message }) => `${path.join(".") || "the file"}: ${message}`) ?? [];
  const errors = [...findings.errors, ...issues];
  return [errors.length === 0 ? result.data : undefined, { ...findings, errors }];
}

/** The file's values as they were typed, before any check. */
export function parseConfigJson(text: string, file: string): unknown {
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

/** The sentence that tells the user where to put a missing key or token. */
export function whereToPut(config: Config, key: string): string {
  const variable = config.findings.unsetVariables[key];
  return variable
    ? `${key} refers to \${${variable}}, which is not set: export it`
    : `Set ${key} in ${config.paths.config}`;
}

/** A `nanobot` command for the user to copy. It has `--config` if this is not the default config. */
export function commandFor({ paths }: Config, words: string): string {
  return `nanobot ${words}${paths.config === realPath(configPath()) ? "" : ` --config ${paths.config}`}`;
}

/** The config as the gateway sees it: without the terminal's current folder. Scheduled jobs always run with this. */
export function withoutProject(config: Config): Config {
  return { ...config, paths: { ...config.paths, project: undefined } };
}
