// Errors name the config's keys. Someone who is onboarding has typed a flag or an answer, and has edited no file.
import { describeError } from "../errors.ts";

/** A key that refers to an unset variable really is the config's. */
const KEY = /\b(?:providers\.[\w-]+\.(apiKey|apiBase)|channels\.(\w+)\.(token|apiRoot))\b(?! refers)/g;
const SET_IN_FILE = / Set (providers\.\S+) in .*?(?:(, or export \w+), or run: nanobot onboard|\.)$/;
const NOUNS: Record<string, string> = { apiKey: "the key", token: "the next prompt" };

export function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

function withoutFile(error: unknown): string {
  return describeError(error)
    .replace(/^Fix the config that you gave:\s*/, "")
    .replace("Change the model in the config", "Choose another model");
}

export function forFlags(error: unknown): string {
  return withoutFile(error)
    .replace(SET_IN_FILE, " Give it with $1$2.")
    .replace(KEY, (_, own?: string, channel?: string, key?: string) => flagOf(own ?? `${channel}-${key}`));
}

/** The question is asked again next. */
export function forPrompt(error: unknown): string {
  return withoutFile(error)
    .replace(SET_IN_FILE, "")
    .replace(KEY, (_, own?: string, _channel?: string, key?: string) => NOUNS[own ?? key ?? ""] ?? "the address");
}
