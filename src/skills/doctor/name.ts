// A skill may have the name of a chat command, and `/name` then never reaches it.
import { ALIASES, COMMAND_MENU } from "../../chat/commands.ts";
import type { Finding } from "./finding.ts";

export function commandClash(name: string): Pick<Finding, "message" | "fix"> | undefined {
  const commands = [...COMMAND_MENU.map((command) => command.name), ...Object.keys(ALIASES)];
  const isTaken = commands.includes(name.toLowerCase());
  const fix = `Use $${name.toLowerCase()} to call the skill, or rename it.`;
  return isTaken ? { message: `/${name} is nanobot's own.`, fix } : undefined;
}

/** What a user types to call a skill. */
export function callOf(name: string): string {
  return commandClash(name) ? `$${name.toLowerCase()}` : `/${name}`;
}
