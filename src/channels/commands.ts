// Recognises a built-in chat command, on a platform that does not mark it as one.
import { commandNamed } from "../domain/chat-commands.ts";

/** `sign` is what stands for the slash. */
export function startsWithCommand(text: string, sign = "/"): boolean {
  return text.startsWith(sign) && commandNamed(/^[a-z]+(?!\S)/i.exec(text.slice(sign.length))?.[0] ?? "") !== undefined;
}
