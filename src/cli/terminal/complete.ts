// Tab completion in the chat.
import { COMMAND_MENU } from "../../domain/chat-commands.ts";

export interface Completion {
  /** What all the matches have in common beyond what is typed. */
  addition: string;
  matches: string[];
}

/** Completes a `/command` or `/skill` at the start of a message, and a `$skill` anywhere. */
export function complete(beforeCursor: string, skillNames: string[]): Completion {
  const [, sigil, typed = ""] = /(^\/|(?<![\w$\\])\$)([^\s/$]{0,100})$/.exec(beforeCursor) ?? [];
  const commands = sigil === "/" ? COMMAND_MENU.map(({ name }) => name) : [];
  const names = [...new Set(sigil ? [...commands, ...skillNames] : [])]
    .filter((name) => name.toLowerCase().startsWith(typed.toLowerCase()))
    .toSorted();
  const [first = "", last = ""] = [names[0], names.at(-1)];
  let shared = typed.length;
  while (shared < first.length && first[shared] === last[shared]) shared++;
  return {
    addition: first.slice(typed.length, shared) + (names.length === 1 ? " " : ""),
    matches: names.map((name) => sigil + name),
  };
}
