// The settings that may be changed from a chat or the web console. None of them can let anyone in, widen what a command
// or a tool may reach, or send a key to another address. All others need a shell on the machine.
import type { SafeSetting, SafeSettingChange } from "../assistant/operations.ts";
import { commandFor, readConfig, type Config, type ConfigOptions } from "../config/config.ts";
import { nameOf, resolveKey, valueAt } from "../config/keys.ts";
import { REASONING_EFFORTS } from "../config/schema.ts";
import { describeError, UsageError } from "../lib/errors.ts";
import { codeSpan } from "../lib/text/backticks.ts";
import { foldKey } from "../lib/text/keys.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { requireAccess, resolveModel, type ModelSpec } from "../models/resolve.ts";
import { transcriptionModel } from "../models/transcribe.ts";
import { changeSetting, settingsInForce } from "./config.ts";

/** Each key, with what it is for. */
const SAFE_SETTINGS: Record<string, string> = {
  "agents.defaults.model": "The model",
  "agents.defaults.modelPreset": "A preset to use in place of the model",
  "agents.defaults.backgroundModel": "The model for summaries, memory and the heartbeat",
  "agents.defaults.reasoningEffort": "How long the model thinks",
  "agents.defaults.maxTokens": "Output tokens for one reply",
  "agents.defaults.contextWindowTokens": "The size of the model's context",
  "agents.defaults.maxToolIterations": "Model requests for one message",
  "agents.defaults.maxToolResultChars": "Characters of a tool's result that the model reads at once",
  "agents.defaults.timezone": "Your time zone",
  "agents.defaults.dailyBudgetUsd": "Dollars that may be spent in a day",
  "agents.defaults.guestBudgetShare": "The part of the budget that guests may spend",
  "skills.summaryTokens": "Room in the prompt for the list of skills",
  "skills.proposals.enabled": "Whether changes to skills are drafted, tested and proposed",
  "skills.proposals.budgetShare": "The part of the budget that proposals may spend",
  "tools.exec.timeout": "Seconds that a command may run",
  "gateway.heartbeat.enabled": "Whether HEARTBEAT.md is run",
  "gateway.heartbeat.intervalS": "Seconds between heartbeats",
  "transcription.provider": "The provider that turns voice notes into text",
  "transcription.model": "The model for voice notes",
  "transcription.language": "The language of voice notes",
};

/** Each heartbeat may ask the model, so "30", meant as minutes, would spend the day's budget. */
const MIN_HEARTBEAT_S = 300;

const KEYS = Object.keys(SAFE_SETTINGS);

export function listSafeSettings(config: Config): SafeSetting[] {
  const choices: Record<string, string[]> = {
    "agents.defaults.modelPreset": Object.keys(config.modelPresets),
    "agents.defaults.reasoningEffort": [...REASONING_EFFORTS],
  };
  return KEYS.map((key) => ({ ...getSafeSetting(config, key), choices: choices[key] }));
}

/** `typed` is a whole key, or an end that only one key has, such as `timezone` or `heartbeat.enabled`. */
export function getSafeSetting(config: Config, typed: string): SafeSetting {
  const key = findSafeKey(config, typed);
  return { key, about: SAFE_SETTINGS[key] ?? "", value: valueAt(settingsInForce(config), key.split(".")) };
}

/** Sets a key to what `text` stands for, or with no text, to its default. A running assistant follows by itself. */
export function changeSafeSetting(config: Config, typed: string, text: string | undefined): SafeSettingChange {
  const { key, value: previous } = getSafeSetting(config, typed);
  if (text?.trim() === "") throw new UsageError(`Give a value for ${key}.`);
  // The value is shown in chats and sent to providers, so it must not be able to stand for a secret.
  if (text?.includes("${")) throw new UsageError("A value that refers to a variable can only be set on the machine.");
  const options: ConfigOptions = {
    config: config.text === undefined ? undefined : config.paths.config,
    workspace: config.paths.workspace,
  };
  const { changed, remainingFaults } = changeSetting(options, key, text?.trim(), config.env, (settings) => {
    requireUsableModel({ ...config, ...settings, providers: config.providers }, key);
    if (key === "gateway.heartbeat.intervalS" && settings.gateway.heartbeat.intervalS < MIN_HEARTBEAT_S) {
      throw new UsageError(`${key} was not changed. It is in seconds, and must be ${MIN_HEARTBEAT_S} or more.`);
    }
  });
  if (remainingFaults.length > 0) {
    const warning = `It takes effect once these faults in the config are fixed: ${remainingFaults.join("; ")}`;
    return { setting: getSafeSetting(config, key), previous, changed, warnings: [warning] };
  }
  const now = readConfig(options, config.env);
  return { setting: getSafeSetting(now, key), previous, changed, warnings: overriddenByPreset(now, key) };
}

function findSafeKey(config: Config, typed: string): string {
  // Whoever types `model` or `provider` means the chat's, and not that of voice notes.
  const wanted = typed.trim().replace(/^(model|provider)$/i, "agents.defaults.$1");
  const matches = KEYS.filter((each) => foldKey(`.${each}`).endsWith(foldKey(`.${wanted}`)));
  if (matches.length > 1) throw new UsageError(`${typed} may mean ${matches.join(" or ")}. Name one of them.`);
  if (matches[0]) return matches[0];
  let other: string;
  try {
    other = nameOf(resolveKey(wanted, {}));
  } catch {
    const short = KEYS.map((each) => each.split(".").at(-1) ?? each);
    throw new UsageError(
      `${typed} is not a setting that can be changed here.${didYouMean(typed, [...KEYS, ...short])}`,
    );
  }
  const within = KEYS.filter((each) => each.startsWith(`${other}.`));
  if (within.length > 0) throw new UsageError(`${other} is a section. Name one of its keys: ${within.join(", ")}.`);
  const command = codeSpan(commandFor(config, `config set ${other} VALUE`));
  throw new UsageError(`For safety, ${other} can only be read or changed on the machine itself, with ${command}.`);
}

/** A provider's key cannot be added from here, so a model that lacks one would only leave the owner without answers. */
function requireUsableModel(config: Config, key: string): void {
  try {
    const model = modelChosenBy(config, key);
    if (model) requireAccess(config, model.endpoint);
  } catch (error) {
    throw new UsageError(`${key} was not changed. ${describeError(error)}`);
  }
}

function modelChosenBy(config: Config, key: string): ModelSpec | undefined {
  if (key === "transcription.provider") return transcriptionModel(config);
  if (key.endsWith(".backgroundModel")) return resolveModel(config, config.agents.defaults.backgroundModel);
  return /^agents\.defaults\.model(Preset)?$/.test(key) ? resolveModel(config) : undefined;
}

function overriddenByPreset({ agents }: Config, key: string): string[] {
  const { modelPreset } = agents.defaults;
  const isPartOfPreset = /^agents\.defaults\.(model|reasoningEffort|maxTokens|contextWindowTokens)$/.test(key);
  return modelPreset && isPartOfPreset ? [`It has no effect while modelPreset is set to ${modelPreset}.`] : [];
}
