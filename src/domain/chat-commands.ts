// The commands that people type in a chat, such as /new. assistant/commands/ carries them out.
import type { MenuEntry } from "./channel.ts";

/** Each command's name, with the description that menus and /help show. */
export const CHAT_COMMANDS = {
  help: "Show these commands",
  new: "Start a fresh conversation",
  stop: "Stop what I am doing",
  status: "Show the model, the context and what is running",
  model: "Show or switch the model",
  skill: "List the skills and their status",
  usage: "Show tokens and cost",
  pairing: "List, approve, deny or revoke people",
};

export type CommandName = keyof typeof CHAT_COMMANDS;

/** Some chat apps send /start by themselves when a chat is opened. */
const ALIASES: Record<string, CommandName> = { start: "help", skills: "skill" };

export const COMMAND_MENU: MenuEntry[] = Object.entries(CHAT_COMMANDS).map(([name, description]) => ({
  name,
  description,
}));

/** The command that `/word` means, in any letter case. Undefined when it is none. */
export function commandNamed(word: string): CommandName | undefined {
  const name = word.toLowerCase();
  if (Object.hasOwn(ALIASES, name)) return ALIASES[name];
  return Object.hasOwn(CHAT_COMMANDS, name) ? (name as CommandName) : undefined;
}
