// Checks and cleans a model's reply before the loop stores it.
import { randomUUID } from "node:crypto";
import { parseArguments, callsOf, text, type AssistantMessage, type Message } from "../domain/messages.ts";
import type { Capacity, ModelReply } from "../domain/model.ts";
import { isRecord } from "../lib/text/keys.ts";

/**
 * Turns a reply into a message that every provider accepts in a later request. It drops blank text, replaces invalid or
 * repeated call ids, and repairs broken Unicode.
 */
export function toStorableMessage(reply: ModelReply, history: Message[]): AssistantMessage {
  const taken = new Set(history.flatMap(callsOf).map((call) => call.id));
  const content = reply.content.flatMap((block): AssistantMessage["content"] => {
    if (block.type === "native") return [block];
    if (block.type === "text") return block.text.trim() ? [text(block.text)] : [];
    const isUsableId = /^[\w-]{1,40}$/.test(block.id) && !taken.has(block.id);
    const id = isUsableId ? block.id : `call_${randomUUID().replaceAll("-", "")}`;
    taken.add(id);
    const name = block.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
    return [{ type: "call", id, name, input: wellFormed(block.input) }];
  });
  const unfinished = reply.stop === "paused" || reply.stop === "cut" ? reply.stop : undefined;
  return { role: "assistant", content, unfinished };
}

function wellFormed(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(wellFormed);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key.toWellFormed(), wellFormed(inner)]));
}

/**
 * How the model families mark a call: Hermes and Qwen, SmolLM, Llama, Mistral, Claude, DeepSeek, Kimi, Gemma and gpt-oss.
 */
const CALL_MARKUP =
  /<(?:\w+:)?(?:tool_call|function_calls|tool_use)>\s*(?:[[{<]|\w+\s*[({<\n]|$)|<tool[\w-]*>\s*\{\s*"|<function=\w|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool[_▁]call|<\|tool_call>|<\|channel\|>commentary to=/;
/** Markup that is quoted as code is being talked about, not used. */
const CODE = /```[^]*?```|`[^`\n]*`/g;
const CODE_BLOCK = /```\w*\n([^]*?)```/g;
const ONLY_A_CODE_BLOCK = /^```\w*\n([^]*)\n```$/;

/**
 * Whether the model wrote a tool call into its reply as text. That happens when a small model gets the format wrong, or
 * when the server has no parser for the model's format.
 */
export function holdsCallAsText(reply: string, toolNames: string[], { isSmall }: Capacity): boolean {
  if (toolNames.length === 0) return false;
  if (CALL_MARKUP.test(reply.replace(CODE, ""))) return true;
  // Some models write only the call's JSON, with no markup. A small one may go on to make up the result.
  const whole = reply.trim().replace(ONLY_A_CODE_BLOCK, "$1");
  const blocks = isSmall ? Array.from(reply.matchAll(CODE_BLOCK), ([, code = ""]) => code) : [];
  return [whole, ...blocks].some((text) => isCallJson(text, toolNames));
}

function isCallJson(text: string, toolNames: string[]): boolean {
  const json = parseArguments(text.trim().replace(/^\[([^]*)\]$/, "$1"));
  const call = isRecord(json) && isRecord(json.function) ? json.function : json;
  return isRecord(call) && toolNames.includes(String(call.name)) && ("arguments" in call || "parameters" in call);
}
