// Reads, sets and removes one setting of the config, by its dotted key.
import { statSync } from "node:fs";
import {
  findFaults,
  loadConfig,
  parseConfigJson,
  parseSettings,
  readNamedConfig,
  type Config,
  type ConfigOptions,
} from "../config/config.ts";
import { nameOf, parseValue, resolveKey, valueAt, withValue, type ConfigKey } from "../config/keys.ts";
import { locate } from "../config/paths.ts";
import { PROVIDERS } from "../config/providers.ts";
import type { Settings } from "../config/schema.ts";
import { isSecret, isSecretName } from "../config/secret-values.ts";
import { findSecrets } from "../config/secrets.ts";
import { userZone } from "../config/timezone.ts";
import { describeError, NotFoundError, UsageError } from "../lib/errors.ts";
import { foldKey, isRecord } from "../lib/text/keys.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { endpoints, resolveModel } from "../models/resolve.ts";
import { rewriteConfig } from "../store/config-file.ts";

const MASK = "[secret]";

export interface Setting {
  /** In the schema's spelling. Empty for the whole config. */
  key: string;
  value: unknown;
  /** Whether a secret in the value has been replaced by a mask. */
  masked: boolean;
}

/** The value in force: variables are expanded, and defaults filled in. Without a key, all the settings. */
export function getSetting(config: Config, typedKey: string | undefined, { showSecrets = false } = {}): Setting {
  const file = parseConfigJson(config.text ?? "", config.paths.config);
  const { path } = typedKey === undefined ? { path: [] } : resolveKey(typedKey, file);
  const key = path.join(".");
  const value = valueAt(settingsInForce(config), path) ?? providerDefault(config, path);
  if (value === undefined) {
    const variable = config.findings.unsetVariables[key];
    throw new NotFoundError(variable ? `${key} refers to \${${variable}}, which is not set.` : `${key} is not set.`);
  }
  const shown = showSecrets ? value : withoutSecrets(value, path, findSecrets(config).mask);
  return { key, value: shown, masked: JSON.stringify(shown) !== JSON.stringify(value) };
}

/** The settings, with the two defaults that depend on the machine. */
export function settingsInForce(config: Config): object {
  const { paths, text: _text, findings: _findings, env: _env, ...settings } = config;
  const defaults = { ...settings.agents.defaults, workspace: paths.workspace, timezone: userZone(config) };
  return { ...settings, agents: { ...settings.agents, defaults } };
}

/** A provider has a standard address, and may take its key or address from the environment. */
function providerDefault(config: Config, [section, name = "", field]: string[]): string | undefined {
  if (section !== "providers" || (field !== "apiKey" && field !== "apiBase")) return undefined;
  return endpoints(config).find(({ key }) => foldKey(key) === foldKey(name))?.[field];
}

/** Tables in which the user names the values, so that a secret's name may give no sign of it. */
const FREE_TABLES = ["env", "headers", "extraHeaders", "extraBody"];

/**
 * Masks by a value's place and look. `maskKnown` alone is not enough: it leaves out short secrets, and does not know
 * those that are part of an address or of a server's arguments.
 */
function withoutSecrets(value: unknown, path: string[], maskKnown: (text: string) => string): unknown {
  const name = path.at(-1) ?? "";
  if (isRecord(value)) {
    const members = Object.entries(value).map(([key, inner]) => [
      key,
      withoutSecrets(inner, [...path, key], maskKnown),
    ]);
    return Object.fromEntries(members);
  }
  const inFreeTable = path.slice(2, -1).some((part) => FREE_TABLES.includes(part));
  if (Array.isArray(value)) {
    return value.map((item: unknown, index) => {
      const previous = String(value[index - 1]);
      if (name === "args" && /^--?[\w-]+$/.test(previous) && isSecretName(previous)) return MASK;
      // The name of a list such as `allowedEnvKeys` says nothing about its items.
      return withoutSecrets(item, inFreeTable ? path : [...path, String(index)], maskKnown);
    });
  }
  if (typeof value !== "string") return value;
  if (inFreeTable ? isSecret(name, value) : isSecretName(name)) return MASK;
  const mayHoldCredential = value.includes("://") || path.at(-2) === "args";
  return maskKnown(mayHoldCredential ? maskInlineCredentials(value) : value);
}

/** In an address or an argument: a login, the value of a setting such as `token=…`, and anything like a random key. */
function maskInlineCredentials(text: string): string {
  return text
    .replace(/(?<=:\/\/)([^/:@\s]*:)?[^/\s]+(?=@)/g, (_login, user: string | undefined) => (user ?? "") + MASK)
    .replace(/(?<![\w[-])([\w-]+)(=|: *(?!\/\/|\[))([^&]+)/g, (whole, name: string, separator: string) =>
      isSecretName(name) ? name + separator + MASK : whole,
    )
    .replace(/[\w+=-]{20,}/g, (word) => (/\d/.test(word) && /[a-z\d]{12}/i.test(word) ? MASK : word));
}

export interface ConfigChange {
  /** In the schema's spelling. */
  key: string;
  /** False if the file was already as asked. */
  changed: boolean;
  /** What was wrong with the config before and still is. nanobot does not start until it is fixed. */
  remainingFaults: string[];
  /** What the owner should know about the config as it is now. */
  warnings: string[];
}

/** Throws unless `setSetting` could take this key, so that nobody is asked for a value in vain. */
export function requireKey(options: ConfigOptions, typedKey: string): void {
  const { file, text = "" } = readNamedConfig(options);
  resolveKey(typedKey, parseConfigJson(text, file));
}

/**
 * Sets a key to the value that `text` stands for under the key's type. It takes the config's place and not a loaded
 * config, so that it can repair one that does not load.
 */
export function setSetting(
  options: ConfigOptions,
  typedKey: string,
  text: string,
  env: NodeJS.ProcessEnv = process.env,
): ConfigChange {
  if (!text.trim()) {
    throw new UsageError(
      `The value is empty. Is its variable set? To remove the key, run: nanobot config unset ${typedKey}`,
    );
  }
  if (/\[secret[:\]]/.test(text)) {
    throw new UsageError(
      `The value holds ${MASK}, which only stands in for a secret. Give the secret, or set the other keys one by one.`,
    );
  }
  return changeSetting(options, typedKey, text, env);
}

/** Removes a key from the file, so that its default applies. It also removes a key that nanobot does not know. */
export function unsetSetting(
  options: ConfigOptions,
  typedKey: string,
  env: NodeJS.ProcessEnv = process.env,
): ConfigChange {
  return changeSetting(options, typedKey, undefined, env);
}

/** Sets a key, or with no text removes it. `check` may throw to refuse the settings that would result. */
export function changeSetting(
  options: ConfigOptions,
  typedKey: string,
  valueText: string | undefined,
  env: NodeJS.ProcessEnv,
  check?: (settings: Settings) => void,
): ConfigChange {
  const { file } = readNamedConfig(options);
  const change: ConfigChange = { key: typedKey, changed: false, remainingFaults: [], warnings: [] };
  rewriteConfig(locate(file, undefined, undefined), (before) => {
    const parsed = parseConfigJson(before, file);
    const key = resolveKey(typedKey, parsed, { orUnknown: valueText === undefined });
    const after = withValue(before, key, valueText === undefined ? undefined : parseValue(key, valueText));
    const [old, now] = [findFaults(parsed, file, env), findFaults(parseConfigJson(after, file), file, env)];

    // Faults elsewhere in the file may stay, or a config with two of them could never be repaired.
    const isOurs = (fault: string): boolean => valueText !== undefined && concerns(fault, key);
    const refusals = [
      ...now.errors.filter((fault) => isOurs(fault) || !old.errors.includes(fault)),
      ...now.warnings.filter((warning) => !old.warnings.includes(warning)),
    ];
    if (refusals.length > 0) throw refusal(key, refusals);
    if (now.errors.length === 0) check?.(parseSettings(after, file, env)[0]);
    Object.assign(change, { key: nameOf(key), changed: after !== before, remainingFaults: now.errors });
    return after;
  });
  if (change.changed && change.remainingFaults.length === 0) {
    change.warnings = warningsAfter(loadConfig(options, env), change.key);
  }
  return change;
}

/** Whether a fault is about the value of this key, or about something within it. A fault begins with its key. */
function concerns(fault: string, key: ConfigKey): boolean {
  return [":", ".", " uses "].some((next) => fault.startsWith(nameOf(key) + next));
}

function refusal(key: ConfigKey, faults: string[]): UsageError {
  const lacksRequiredKey = faults.some((fault) => fault.endsWith("received undefined"));
  const advice = lacksRequiredKey
    ? ["A required key would be missing. Set or unset its whole section at once, as JSON."]
    : [];
  return new UsageError([`${nameOf(key)} was not changed:`, ...faults, ...advice].join("\n  "));
}

/** These are no reason to refuse: a model may be named before its provider is added, and permissions are the owner's. */
function warningsAfter(config: Config, key: string): string[] {
  const warnings: string[] = [];
  try {
    if (/^(agents|modelPresets|providers)\b/.test(key)) resolveModel(config);
  } catch (error) {
    warnings.push(`The model cannot be used yet. ${describeError(error)}`);
  }
  // Any name is allowed for a provider, so a misspelled one shows only by having no address.
  const provider = endpoints(config).find((each) => key.startsWith(`providers.${each.key}.`));
  if (provider && !provider.apiBase) {
    const hint = Object.hasOwn(PROVIDERS, provider.key) ? "" : didYouMean(provider.key, Object.keys(PROVIDERS));
    warnings.push(`providers.${provider.key} also needs an apiBase.${hint}`);
  }
  const file = config.paths.config;
  const holdsSecret = findSecrets(config).mask(config.text ?? "") !== config.text;
  if (holdsSecret && (statSync(file).mode & 0o044) !== 0) {
    warnings.push(`Other users can read the secrets in the config. Run: chmod 600 ${file}`);
  }
  return warnings;
}
