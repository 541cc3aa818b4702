import { parseArguments } from "../domain/messages.ts";
// Recognises a tool call that a model wrote into its reply as text. That happens when a small model gets the format
// wrong, or when the server has no parser for the model's format.
import { isRecord } from "../lib/text/keys.ts";

/** How the model families mark a call: Hermes and Qwen, Llama, Mistral, Claude, DeepSeek, Kimi, Gemma and gpt-oss. */
const CALL_MARKUP =
  /<(?:\w+:)?(?:tool_call|function_calls|tool_use)>\s*(?:[[{<]|\w+\s*[({<\n]|$)|<function=\w|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool[_▁]call|<\|tool_call>|<\|channel\|>commentary to=/;
/** Markup that is quoted as code is being talked about, not used. */
const CODE = /```[^]*?```|`[^`\n]*`/g;
const ONLY_A_CODE_BLOCK = /^```\w*\n([^]*)\n```$/;

export function holdsCallAsText(reply: string, toolNames: string[]): boolean {
  if (toolNames.length === 0) return false;
  if (CALL_MARKUP.test(reply.replace(CODE, ""))) return true;
  // Others write only the call's JSON.
  const whole = reply.trim().replace(ONLY_A_CODE_BLOCK, "$1").trim();
  const json = parseArguments(whole.replace(/^\[([^]*)\]$/, "$1"));
  const call = isRecord(json) && isRecord(json.function) ? json.function : json;
  return isRecord(call) && toolNames.includes(String(call.name)) && ("arguments" in call || "parameters" in call);
}
