// Converts Python nanobot's messages, which are in OpenAI's form and may be incomplete, into messages that every
// provider accepts.
import { interrupted } from "../../agent/loop.ts";
import { toStorableMessage } from "../../agent/reply.ts";
import { systemNote, escapeNoteTags } from "../../context/user-turn.ts";
import { callsOf, note, text, parseArguments, type Message, type ToolResult } from "../../domain/messages.ts";
import { clipMiddle } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { fullTime } from "../../lib/text/time.ts";
import { fieldsOf, stringOf, timeOf, type Fields } from "./files.ts";

/** A user's message, or a reply with the results of its calls. It is imported whole or not at all. */
export interface MessageGroup {
  /**
   * A hash of the content, by which a later import recognises it. A line number would not do, because Python nanobot
   * rewrites its files and drops older lines.
   */
  key: string;
  at: number;
  /**
   * Empty if the group is not imported. Its key is stored all the same, or a later import could add it out of order.
   */
  messages: Message[];
}

export interface ReaderOptions {
  conversation: string;
  /**
   * Whether this is the owner's chat. Tool output and internal messages may quote the owner's files, so other chats get
   * only what people saw in them.
   */
  isPrivate: boolean;
  /** The time to use for messages that have none. */
  began: number;
  maxResultChars: number;
  mask(text: string): string;
}

export interface SessionReader {
  /** The groups that these lines complete. */
  read(lines: Fields[]): MessageGroup[];
  end(): MessageGroup[];
  /** How many lines were skipped, by the reason. */
  skipped: Map<string, number>;
}

const RUNTIME_CONTEXT = { open: "[Runtime Context", close: "[/Runtime Context]" };

export function openSessionReader({
  conversation,
  isPrivate,
  began,
  maxResultChars,
  mask,
}: ReaderOptions): SessionReader {
  const skipped = new Map<string, number>();
  /** Equal messages with the same time, or with none, are told apart by counting them. */
  const repeats = new Map<string, number>();
  let at = began;
  /** A reply whose results may still follow, with the ids of the calls that have none yet. */
  let open: { group: MessageGroup; ids: (string | undefined)[] } | undefined;

  /** Counts a line that is skipped. */
  function skip(why: string): MessageGroup[] {
    skipped.set(why, (skipped.get(why) ?? 0) + 1);
    return [];
  }

  function begin(line: Fields, messages: (key: string) => Message[]): MessageGroup {
    const time = timeOf(line.timestamp) ?? at;
    if (time !== at) repeats.clear();
    at = time;
    const print = fingerprint(JSON.stringify([conversation, line.timestamp, line.role, line.content, line.tool_calls]));
    repeats.set(print, (repeats.get(print) ?? 0) + 1);
    const key = `${print}-${repeats.get(print)}`;
    return { key, at, messages: messages(key) };
  }

  function close(): MessageGroup[] {
    const group = open?.group;
    open = undefined;
    return group ? [group] : [];
  }

  function userGroups(line: Fields, isInternal: boolean): MessageGroup[] {
    const words = escapeNoteTags(mask(withoutContext(wordsIn(line.content))));
    if (!words.trim()) return skip("blank");
    return [
      begin(line, () => [{ role: "user", content: [systemNote(fullTime(at)), (isInternal ? note : text)(words)] }]),
    ];
  }

  function replyGroups(line: Fields): MessageGroup[] {
    const calls = isPrivate && Array.isArray(line.tool_calls) ? line.tool_calls.map(fieldsOf) : [];
    const words = mask(wordsIn(line.content));
    if (!words.trim() && calls.length === 0) return line.tool_calls ? [begin(line, () => [])] : skip("blank");
    const group = begin(line, (key) => {
      const blocks = calls.map((call, index) => {
        const { name, arguments: given } = fieldsOf(call.function);
        const input = parseArguments(mask(typeof given === "string" ? given : JSON.stringify(given ?? {})));
        return { type: "call" as const, id: `call_${fingerprint(`${key}:${index}`)}`, name: stringOf(name), input };
      });
      const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
      const reply = toStorableMessage({ content: [text(words), ...blocks], stop: "done", usage }, []);
      return [reply, ...callsOf(reply).map(interrupted)];
    });
    open = { group, ids: calls.map(({ id }) => stringOf(id)) };
    return [];
  }

  /** Each call starts with "interrupted" as its result. This replaces that with the real one. */
  function addResult(line: Fields): MessageGroup[] {
    if (!isPrivate) return skip("tool output, which may quote your private files");
    const index = open?.ids.indexOf(stringOf(line.tool_call_id)) ?? -1;
    const standIn = open?.group.messages[index + 1];
    if (!open || standIn?.role !== "tool") return skip("a tool result without its call");
    const output = clipMiddle(mask(wordsIn(line.content)), maxResultChars);
    const content = [text(output.trim() ? output : "(no output)")];
    open.group.messages[index + 1] = { ...standIn, content, failed: output.startsWith("Error") } satisfies ToolResult;
    open.ids[index] = undefined;
    return [];
  }

  function take(line: Fields): MessageGroup[] {
    if (line._type) return [];
    if (line.role === "tool") return addResult(line);
    const done = close();
    return [...done, ...groupsOf(line)];
  }

  function groupsOf(line: Fields): MessageGroup[] {
    const isInternal = Boolean(line._hidden_history ?? line._automation_turn ?? line._cron_turn ?? line.injected_event);
    if (line._command) return skip("a slash command or its answer");
    if (isInternal && !isPrivate) {
      skip("internal, and may quote your private files");
      return [begin(line, () => [])];
    }
    if (line.role === "user") return userGroups(line, isInternal);
    if (line.role === "assistant") return replyGroups(line);
    return skip("neither the user's nor the assistant's");
  }

  return { read: (lines) => lines.flatMap(take), end: close, skipped };
}

function wordsIn(content: unknown): string {
  if (!Array.isArray(content)) return stringOf(content);
  const blocks = content.map(fieldsOf);
  return blocks.map((block) => (/image/.test(stringOf(block.type)) ? "[image]" : stringOf(block.text))).join("\n");
}

/** Without the block that told the model the time and the chat. In older versions it ends at a blank line. */
function withoutContext(words: string): string {
  const start = words.indexOf(RUNTIME_CONTEXT.open);
  if (start < 0) return words;
  const closed = words.lastIndexOf(RUNTIME_CONTEXT.close);
  const end = closed > start ? closed + RUNTIME_CONTEXT.close.length : `${words}\n\n`.indexOf("\n\n", start);
  return (words.slice(0, start) + words.slice(end)).trim();
}
