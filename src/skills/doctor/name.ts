// A skill may have the name of a chat command, and `/name` then never reaches it.
import { commandNamed } from "../../domain/chat-commands.ts";
import type { Finding } from "./finding.ts";

export function commandClash(name: string): Pick<Finding, "message" | "fix"> | undefined {
  const fix = `Use $${name.toLowerCase()} to call the skill, or rename it.`;
  return commandNamed(name) ? { message: `/${name} is nanobot's own.`, fix } : undefined;
}

/** What a user types to call a skill. */
export function callOf(name: string): string {
  return commandClash(name) ? `$${name.toLowerCase()}` : `/${name}`;
}
