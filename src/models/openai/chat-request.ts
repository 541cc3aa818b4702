// Builds the body of a Chat Completions request.
import { createHash } from "node:crypto";
import type { Quirks } from "../../config/providers.ts";
import { callsOf, text, textOf, type AssistantMessage, type Content, type Message } from "../../domain/messages.ts";
import type { ModelRequest } from "../../domain/model.ts";
import type { ModelSpec } from "../resolve.ts";
import { argumentsText, dataUrl, toFunctions } from "./formats.ts";
import { effortFor } from "./quirks.ts";

/** What a reply brought beside its text and calls. It is stored as one native block. */
export interface Reasoning {
  reasoning_content?: string;
  reasoning_details?: object[];
  /** The `extra_content` of each call, where Gemini puts its signatures. */
  extras?: unknown[];
}

/** A message whose content is not yet in the form that the server takes. */
interface DraftMessage {
  role: "system" | "user" | "assistant" | "tool";
  content: Content[];
  fields?: object;
}

const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };
const CACHED = { cache_control: { type: "ephemeral" } };

export function toParams(spec: ModelSpec, quirks: Quirks, { system, messages, tools }: ModelRequest): object {
  const reasoningOff = quirks.toolsWithoutReasoning && !quirks.alwaysReasons && tools.length > 0;
  const effort = reasoningOff ? "none" : effortFor(spec, quirks);
  const drafts: DraftMessage[] = [{ role: "system", content: [text(system)] }, ...toDrafts(spec, quirks, messages)];
  // Cache marks go at the end of the system prompt, of the previous request and of this one.
  const marks = [0, drafts.findLastIndex(({ role }) => role === "assistant") - 1, drafts.length - 1];
  return {
    model: spec.name,
    stream: true,
    ...(!quirks.noStreamOptions && { stream_options: { include_usage: true } }),
    [quirks.completionTokens ? "max_completion_tokens" : "max_tokens"]: spec.maxTokens,
    ...(effort && { reasoning_effort: effort }),
    ...(tools.length > 0 && { tools: toFunctions(tools) }),
    messages: drafts.map(({ role, content, fields }, index) => ({
      role,
      content: quirks.cacheMarks && role !== "assistant" ? toParts(content, marks.includes(index)) : toContent(content),
      ...fields,
    })),
  };
}

function toDrafts(spec: ModelSpec, quirks: Quirks, messages: Message[]): DraftMessage[] {
  const drafts: DraftMessage[] = [];
  const ids = new Map<string, string>();
  let pendingImages: Content[] = [];

  function addUserContent(content: Content[]): void {
    const last = drafts.at(-1);
    // The chat templates of many local models refuse two user messages in a row.
    if (last?.role === "user") return void last.content.push(...content);
    if (last?.role === "tool" && quirks.strictTurns) drafts.push({ role: "assistant", content: [text("Noted.")] });
    drafts.push({ role: "user", content: [...content] });
  }

  for (const [index, message] of messages.entries()) {
    if (message.role === "user") addUserContent(message.content);
    else if (message.role === "assistant") drafts.push(...toReply(spec, quirks, message, ids));
    else {
      // A result holds only text, and has no flag for a failure. Its images follow the step's last result.
      const images = message.content.filter((block) => block.type === "image");
      const words = message.content.map((block) => (block.type === "text" ? block.text : "[The image follows.]"));
      const content = [text(`${message.failed ? "Error: " : ""}${words.join("\n\n")}`)];
      drafts.push({ role: "tool", content, fields: { tool_call_id: ids.get(message.callId) } });
      if (images.length > 0) pendingImages.push(text(`From ${message.name}:`), ...images);
      if (pendingImages.length === 0 || messages[index + 1]?.role === "tool") continue;
      addUserContent(pendingImages);
      pendingImages = [];
    }
  }
  return drafts;
}

/** Also records in `ids` the id under which each call is sent, for the call's result to use. */
function toReply(spec: ModelSpec, quirks: Quirks, message: AssistantMessage, ids: Map<string, string>): DraftMessage[] {
  const own = message.content.find((block) => block.type === "native" && block.model === spec.id);
  const reasoning = (own?.type === "native" ? own.block : {}) as Reasoning;
  const { reasoning_content = quirks.standInReasoning, reasoning_details, extras } = reasoning;
  const renamed = quirks.shortIds || (quirks.boundIds && !reasoning_details);
  const calls = callsOf(message).map(({ id, name, input }, index) => {
    ids.set(id, renamed ? shortId(id) : id);
    return {
      id: ids.get(id),
      type: "function",
      function: { name, arguments: argumentsText(input) },
      extra_content: extras?.[index] ?? (quirks.signedCalls && index === 0 ? UNSIGNED : undefined),
    };
  });
  const words = textOf(message);
  if (!words && calls.length === 0) return [];
  const fields = { ...(calls.length > 0 && { tool_calls: calls }), reasoning_content, reasoning_details };
  return [{ role: "assistant", content: words ? [text(words)] : [], fields }];
}

/** A nine-character id. It is a hash, so that it is the same in every request and the prompt cache stays valid. */
function shortId(id: string): string {
  return createHash("sha256").update(id).digest("base64url").replace(/[_-]/g, "").slice(0, 9);
}

/** Plain text wherever that will do, since a server without vision may take no list. */
function toContent(content: Content[]): string | object[] | null {
  const words = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
  return words.length < content.length ? toParts(content, false) : words.join("\n\n") || null;
}

function toParts(content: Content[], marked: boolean): object[] {
  const lastText = content.findLastIndex(({ type }) => type === "text");
  return content.map((block, index) =>
    block.type === "text"
      ? { type: "text", text: block.text, ...(marked && index === lastText && CACHED) }
      : { type: "image_url", image_url: { url: dataUrl(block) } },
  );
}
