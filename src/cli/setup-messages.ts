// Messages that the two ways of onboarding share: flags and the wizard.
import { CHANNELS } from "../channels/registry.ts";
import type { Config } from "../config/config.ts";
import { describeError } from "../lib/errors.ts";
import { localTime } from "../lib/text/time.ts";
import { channelFlag } from "../manage/setup.ts";
import { endpoints } from "../models/resolve.ts";

/** The keys that onboarding sets, and what each is called on the command line and in the wizard. */
function settingsOf(config: Config): { key: string; flag: string; prompt: string }[] {
  const providers = endpoints(config).flatMap(({ key }) => [
    { key: `providers.${key}.apiKey`, flag: "--api-key", prompt: "the key" },
    { key: `providers.${key}.apiBase`, flag: "--api-base", prompt: "the address" },
    { key: `providers.${key}.workspaceId`, flag: "--workspace-id", prompt: "the next prompt" },
  ]);
  const channels = CHANNELS.flatMap(({ name, setup }) =>
    Object.entries(setup.fields).map(([key, field]) => ({
      key: `channels.${name}.${key}`,
      flag: channelFlag(name, key),
      prompt: field?.flagOnly ? `the ${field.label}` : "the next prompt",
    })),
  );
  return [...providers, ...channels];
}

/**
 * An error names a config key, but the user has typed a flag or answered a prompt. This gives the error's message with
 * the flag or the prompt in place of the key.
 */
export function inTermsOf(source: "flag" | "prompt", config: Config, error: unknown): string {
  return settingsOf(config).reduce((text, names) => text.replaceAll(names.key, names[source]), describeError(error));
}

/** Confirms the zone that was just saved. The time there shows at a glance whether it is the wrong one. */
export function describeTimezone(zone: string): string {
  return `Your time zone is ${zone}, where it is now ${localTime(Date.now())}.`;
}
