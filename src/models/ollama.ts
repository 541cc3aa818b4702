// Ollama's own API. Unlike its imitations of other APIs, it lets a request set the context window, and can be told
// to refuse a prompt that is too long, where it would otherwise cut off its start.
import { callsOf, textOf, type AssistantMessage, type Content, type Message } from "../domain/messages.ts";
import { ModelError, type ModelEvent, type ModelReply, type ModelRequest } from "../domain/model.ts";
import { isRecord } from "../lib/text/keys.ts";
import { brokenConnection, cannotCallTools, toModelError } from "./faults.ts";
import { serverOf } from "./http.ts";
import { toFunctions } from "./openai/formats.ts";
import type { ModelSpec } from "./resolve.ts";
import type { Adapter } from "./send.ts";
import { openStream } from "./stream.ts";

interface Chunk {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: object } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

/** The settings that other APIs take at the top of a request, and this one under `options`. */
const SAMPLING = new Set(["temperature", "top_p", "top_k", "seed", "stop", "frequency_penalty", "presence_penalty"]);

export const complete: Adapter = async (spec, request, emit) => {
  const { facts, name } = spec;
  if (facts.tools === false && request.tools.length > 0) {
    throw cannotCallTools(spec, "Choose a model that can: ollama.com marks them with the word tools.");
  }
  // Ollama would drop the image without a word, and the model would make up what it shows.
  if (facts.vision === false && request.messages.some(({ content }) => content.some(({ type }) => type === "image"))) {
    throw new ModelError("image", `${name} cannot see images.`);
  }
  const url = `${serverOf(spec.endpoint)}/api/chat`;
  const completes = ({ done }: Chunk): boolean => done === true;
  const result = await openStream(spec, { url, body: toBody(spec, request), signal: request.signal, completes }, emit);
  if (result.failure) throw toModelError(spec, result.failure);
  return collect(spec, result.events, emit);
};

function toBody(spec: ModelSpec, { system, messages, tools }: ModelRequest): object {
  const { options, ...extras } = spec.endpoint.extraBody ?? {};
  const extra = (sampling: boolean): object =>
    Object.fromEntries(Object.entries(extras).filter(([key]) => SAMPLING.has(key) === sampling));
  return {
    model: spec.name,
    messages: [{ role: "system", content: system }, ...messages.flatMap((message) => toMessages(spec, message))],
    ...(tools.length > 0 && { tools: toFunctions(tools) }),
    think: thinkSetting(spec),
    truncate: false,
    shift: false,
    options: {
      num_ctx: spec.contextWindow,
      num_predict: spec.maxTokens,
      repeat_penalty: spec.facts.repeatPenalty,
      ...extra(true),
      ...(isRecord(options) && options),
    },
    ...extra(false),
  };
}

/** Only gpt-oss has levels of thinking. Other models that think have it on or off. */
function thinkSetting({ name, effort, facts }: ModelSpec): boolean | string | undefined {
  if (!effort || effort === "adaptive" || !facts.thinking?.length) return undefined;
  if (!name.includes("gpt-oss")) return effort !== "none";
  return ["none", "minimal", "low"].includes(effort) ? "low" : effort === "medium" ? "medium" : "high";
}

function toMessages(spec: ModelSpec, message: Message): object[] {
  if (message.role === "user") return [{ role: "user", ...toContent(message.content) }];
  if (message.role === "tool") {
    const { content, images } = toContent(message.content);
    const result = `${message.failed ? "Error: " : ""}${content}`;
    return [{ role: "tool", tool_name: message.name, tool_call_id: message.callId, content: result, images }];
  }
  const calls = callsOf(message).map(({ id, name, input }) => ({
    id,
    function: { name, arguments: isRecord(input) ? input : {} },
  }));
  const own = message.content.find((block) => block.type === "native" && block.model === spec.id);
  const thinking = own?.type === "native" && isRecord(own.block) ? own.block.thinking : undefined;
  const content = textOf(message);
  return content || calls.length > 0 ? [{ role: "assistant", content, thinking, tool_calls: calls }] : [];
}

function toContent(content: Content[]): { content: string; images?: string[] } {
  const images = content.flatMap((block) => (block.type === "image" ? [block.base64] : []));
  const words = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
  return { content: words.join("\n\n"), ...(images.length > 0 && { images }) };
}

async function collect(
  spec: ModelSpec,
  chunks: AsyncIterable<Chunk>,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  const calls: AssistantMessage["content"] = [];
  let [words, thinking] = ["", ""];
  let last: Chunk | undefined;
  for await (const chunk of chunks) {
    const { content = "", thinking: thought = "", tool_calls: called = [] } = chunk.message ?? {};
    words += content;
    thinking += thought;
    for (const { id = "", function: call } of called) {
      calls.push({ type: "call", id, name: call.name, input: call.arguments ?? {} });
    }
    if (chunk.done) last = chunk;
    emit(content ? { type: "text", delta: content } : { type: "thinking" });
  }
  if (!last) throw brokenConnection(spec);
  return {
    content: [
      ...(thinking ? [{ type: "native" as const, model: spec.id, block: { thinking } }] : []),
      { type: "text", text: words },
      ...calls,
    ],
    stop: last.done_reason === "length" ? "cut" : "done",
    usage: { input: last.prompt_eval_count ?? 0, output: last.eval_count ?? 0, cacheRead: 0, cacheWrite: 0 },
  };
}
