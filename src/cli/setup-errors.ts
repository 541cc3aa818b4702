// Rewords errors for onboarding. An error names a config key, but the user has typed a flag or answered a prompt.
import { CHANNELS } from "../channels/registry.ts";
import type { Config } from "../config/config.ts";
import { describeError } from "../lib/errors.ts";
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

/** The error's message, with each of those keys called by the flag or the prompt in which it was typed. */
export function inTermsOf(source: "flag" | "prompt", config: Config, error: unknown): string {
  return settingsOf(config).reduce((text, names) => text.replaceAll(names.key, names[source]), describeError(error));
}
