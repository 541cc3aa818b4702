// /config: shows and changes the settings that cannot loosen security.
import { codeSpan } from "../../lib/text/backticks.ts";
import type { SafeSetting } from "../operations.ts";
import { splitWord, unquoted, type CommandCall } from "./call.ts";

const USAGE = "Change one with `/config set KEY VALUE`, or go back to its default with `/config unset KEY`.";

export async function run({ assistant: { config, manage }, args }: CommandCall): Promise<string> {
  const { listSafeSettings, getSafeSetting, changeSafeSetting } = await manage("settings");
  const [first, afterFirst] = splitWord(args);
  const verb = /^(list|show|get|set|unset|reset)$/i.test(first) ? first.toLowerCase() : undefined;
  const [, key = "", typedValue = ""] = /^([^\s=]*)\s*=?\s*(.*)$/s.exec(verb ? afterFirst : args) ?? [];
  const unsets = verb === "unset" || verb === "reset";
  if (!key && (unsets || verb === "set")) throw new Error(`Name a setting. ${USAGE}`);
  if (!key) return `${listSafeSettings(config).map(describe).join("\n")}\n\n${USAGE}`;
  if (!unsets && verb !== "set" && (verb || !typedValue)) return `${describe(getSafeSetting(config, key))}\n\n${USAGE}`;

  const text = unsets ? undefined : unquoted(typedValue);
  const { setting, previous, changed, warnings } = changeSafeSetting(config, key, text);
  const result = changed
    ? `${setting.key} is now ${shown(setting.value)}. It was ${shown(previous)}.`
    : `${setting.key} is already ${shown(setting.value)}.`;
  return [result, ...warnings].join(" ");
}

function describe({ key, value, about }: SafeSetting): string {
  return `- **${key}** is ${shown(value)}. ${about}.`;
}

function shown(value: unknown): string {
  return value === undefined ? "not set" : codeSpan(typeof value === "string" ? value : JSON.stringify(value));
}
