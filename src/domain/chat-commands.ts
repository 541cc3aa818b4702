// The commands that people type in a chat, such as /new. Menus, /help, completion in the terminal, who may use a command
// and its lane all follow from its entry here. assistant/commands/ carries them out.
import type { MenuEntry } from "./channel.ts";

export interface ChatCommand {
  /** For menus and /help. */
  description: string;
  /** Who may use it. "private" means the owner, in a chat that nobody else reads. Without this, anyone may. */
  for?: "owner" | "private";
  /** It changes the conversation, so it waits its turn there. Any other command starts at once. */
  ordered?: boolean;
  /** It may take minutes, or the listed actions may. /stop ends it, and unless it is ordered, it holds up no other command. */
  slow?: true | string[];
}

const COMMANDS = {
  help: { description: "Show these commands" },
  new: { description: "Start a fresh conversation", ordered: true },
  stop: { description: "Stop what I am doing" },
  status: { description: "Show the model, the context and what is running" },
  model: { description: "Show or switch the model", for: "owner", ordered: true },
  skill: {
    description: "List, find, install or test skills",
    slow: ["search", "install", "update", "remove", "doctor", "test", "accept"],
  },
  compact: { description: "Summarise the conversation so far, to free the context", ordered: true, slow: true },
  memory: { description: "Show what I remember", slow: true },
  undo: { description: "Undo my last change to a skill, my persona or memory", for: "private", ordered: true },
  cron: { description: "List, pause, resume, run or remove jobs", for: "private", slow: true },
  secret: { description: "Give a skill a key", for: "private", ordered: true },
  config: { description: "Show or change settings", for: "private" },
  usage: { description: "Show tokens and cost", for: "private" },
  pairing: { description: "List, approve, deny or revoke people", for: "private" },
} satisfies Record<string, ChatCommand>;

export type CommandName = keyof typeof COMMANDS;

export const CHAT_COMMANDS: Record<CommandName, ChatCommand> = COMMANDS;

/** Some chat apps send /start by themselves when a chat is opened. */
const ALIASES: Record<string, CommandName> = { start: "help", secrets: "secret", skills: "skill" };

export const COMMAND_MENU: MenuEntry[] = Object.entries(CHAT_COMMANDS).map(([name, { description }]) => ({
  name,
  description,
}));

/** For a call that may take minutes, the name of the lane that it gets. */
export function slowLaneOf({ name, args }: { name: CommandName; args: string }): string | undefined {
  const { slow } = CHAT_COMMANDS[name];
  if (!Array.isArray(slow)) return slow && `command-${name}`;
  const [action = ""] = args.toLowerCase().split(/\s/, 1);
  return slow.includes(action) ? `command-${name}-${action}` : undefined;
}

/** The command that `/word` means, in any letter case. Undefined when it is none. */
export function commandNamed(word: string): CommandName | undefined {
  const name = word.toLowerCase();
  if (Object.hasOwn(ALIASES, name)) return ALIASES[name];
  return Object.hasOwn(CHAT_COMMANDS, name) ? (name as CommandName) : undefined;
}

/** Turns the shell commands that a message of ours offers into the chat commands that do the same. */
export function withChatCommands(text: string): string {
  return text
    .replace(/nanobot (skills )?rollback\b/g, "/undo")
    .replace(/nanobot secrets set (\S+ \w+)/g, "/secret $1 VALUE")
    .replace(
      /nanobot skills (?=(list|search|install|update|remove|enable|disable|doctor|test|history|proposals)\b)/g,
      "/skill ",
    );
}

/** Whether a text is a /secret command whose words may hold a key. Its other forms name only skills and variables. */
export function carriesSecret(text: string): boolean {
  const [, words] = /^\s*\/secrets?(?:@\w+)?\s+(\S.*)$/is.exec(text) ?? [];
  return words !== undefined && !/^(list|confirm\s+\S+|remove\s+\S+\s+\S+)\s*$/i.test(words);
}

/**
 * The start of a /secret within a longer text: at the start of a line, or after the `>` of a quote, a speaker's name or
 * `Re:`. A skill and a variable must follow, since `/secret` may also be a path.
 */
const SECRET_WITHIN =
  /(?<=^[> \t]{0,40}|[:：][ \t]{0,4})[/!][Ss]ecrets?(?= (?:set )?[\p{L}\d._-]{1,64}[\s>]{1,9}[A-Z][A-Z\d_]{1,99}[\s=])/gmu;

/** Where the chat app keeps `/` for itself, a command is typed as `!secret`. */
const withSlash = (text: string): string => text.replace(/^!/, "/");

/** The /secret with which a text starts, without what follows, such as a name. A mail program may have wrapped it. */
export function leadingSecret(text: string): string {
  // A private key has many lines.
  const [key] = /^[^]{0,200}?-----BEGIN[^]{0,20000}?-----END[^\n]*/.exec(text) ?? [];
  const [first = "", ...lines] = text.slice(key?.length).split("\n", 10);
  let command = (key ?? "") + first;
  for (const line of lines) {
    const words = command.replace(/^\S+\s+(set\s)?/i, "").match(/[^\s=>]+/g) ?? [];
    const lacksValue = words.length < 3 && carriesSecret(withSlash(command));
    const hasOption = /^[> ]*(--|—|–)(raw|host)/i.test(line) || /(--|—|–)host\s*$/i.test(command);
    if (!line.trim() || !(lacksValue || hasOption)) break;
    command += `\n${line}`;
  }
  return command;
}

/** The text as it may be shown or stored. */
export function withoutSecret(text: string): string {
  if (carriesSecret(withSlash(text))) return "/secret …";
  let [kept, end] = ["", 0];
  for (const { index } of text.matchAll(SECRET_WITHIN)) {
    const command = index < end ? "" : leadingSecret(text.slice(index));
    if (!carriesSecret(withSlash(command))) continue;
    kept += `${text.slice(end, index)}/secret …`;
    end = index + command.length;
  }
  return kept + text.slice(end);
}

/** For a platform that does not mark commands as such. `sign` is what stands for the slash. */
export function startsWithCommand(text: string, sign = "/"): boolean {
  return text.startsWith(sign) && commandNamed(/^[a-z]+(?!\S)/i.exec(text.slice(sign.length))?.[0] ?? "") !== undefined;
}
