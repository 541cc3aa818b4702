// Chat Completions, which nearly every provider and local server speaks, each a little differently.
import type { ChatCompletionChunk } from "openai/resources/chat/completions/completions";
import type { CompletionUsage } from "openai/resources/completions";
import { parseArguments, type AssistantMessage } from "../../domain/messages.ts";
import type { ModelEvent, ModelReply } from "../../domain/model.ts";
import { brokenConnection, overflow, toModelError } from "../faults.ts";
import { rootOf } from "../http.ts";
import type { ModelSpec } from "../resolve.ts";
import type { Adapter } from "../send.ts";
import { openStream } from "../stream.ts";
import { toParams, type Reasoning } from "./chat-request.ts";
import { toUsage } from "./formats.ts";
import { needsResponses, sendLearningQuirks } from "./quirks.ts";

/** OpenAI's chunk, with what other providers add to it or leave out. */
interface Chunk {
  type?: "done";
  choices?: { delta?: Delta; finish_reason?: string | null; usage?: Counts }[];
  usage?: Counts | null;
}

type Counts = CompletionUsage & { cached_tokens?: number; prompt_cache_hit_tokens?: number; cost?: number };
type CallDelta = Partial<ChatCompletionChunk.Choice.Delta.ToolCall> & { extra_content?: unknown };
type Detail = { type?: string; index?: number; text?: string; summary?: string };

interface Delta {
  /** Mistral's reasoning models send a list. */
  content?: string | { type: string; text?: string }[] | null;
  refusal?: string | null;
  tool_calls?: CallDelta[] | null;
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
}

interface Call {
  index: number | undefined;
  id: string;
  name: string;
  json: string;
  extra: unknown;
}

const STOPS: Record<string, ModelReply["stop"]> = {
  length: "cut",
  model_length: "cut",
  content_filter: "refused",
  sensitive: "refused",
};
const BROKEN = new Set(["error", "network_error", "insufficient_system_resource"]);

export const complete: Adapter = async (spec, request, emit, learned) => {
  if (needsResponses(spec, learned) && request.tools.length > 0) {
    return (await import("./responses.ts")).complete(spec, request, emit, learned);
  }
  const result = await sendLearningQuirks(spec, learned, (quirks) =>
    openStream<Chunk>(
      spec,
      {
        url: `${rootOf(spec.endpoint)}/chat/completions`,
        body: { ...toParams(spec, quirks, request), ...spec.endpoint.extraBody },
        signal: request.signal,
        completes: (chunk) => chunk.type === "done" || Boolean(chunk.choices?.[0]?.finish_reason),
        fromWhole,
      },
      emit,
    ),
  );
  if (result.failure) throw toModelError(spec, result.failure);
  return collect(spec, result.events, emit);
};

function fromWhole(reply: Record<string, unknown>): Chunk | undefined {
  const { choices, usage } = reply as { choices?: { message?: Delta; finish_reason?: string }[]; usage?: Counts };
  const { message, finish_reason } = choices?.[0] ?? {};
  return message && { choices: [{ delta: message, finish_reason: finish_reason ?? "stop" }], usage };
}

async function collect(
  spec: ModelSpec,
  chunks: AsyncIterable<Chunk>,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  const calls: Call[] = [];
  const details: Detail[] = [];
  let words = "";
  let thought = "";
  let finish = "";
  let refused = false;
  let counts: Counts | undefined;

  for await (const chunk of chunks) {
    const { delta, finish_reason: reason, usage } = chunk.choices?.[0] ?? {};
    counts = chunk.usage ?? usage ?? counts;
    // Some servers give no reason, and only mark the end of the stream.
    finish = reason || finish || (chunk.type === "done" ? "stop" : "");
    refused ||= Boolean(delta?.refusal);
    thought += delta?.reasoning_content ?? "";
    for (const detail of delta?.reasoning_details ?? []) addDetail(details, detail);
    for (const piece of delta?.tool_calls ?? []) addCall(calls, piece);
    const content = delta?.content ?? "";
    const shown = typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("");
    words += shown;
    emit(shown ? { type: "text", delta: shown } : { type: "thinking" });
  }
  if (!finish || BROKEN.has(finish)) throw brokenConnection(spec);
  if (finish === "model_context_window_exceeded") throw overflow(spec);

  const reasoning: Reasoning = {
    ...(thought && { reasoning_content: thought.toWellFormed() }),
    ...(details.length > 0 && { reasoning_details: details }),
    ...(calls.some(({ extra }) => extra) && { extras: calls.map(({ extra }) => extra) }),
  };
  const content: AssistantMessage["content"] = [
    ...(Object.keys(reasoning).length > 0 ? [{ type: "native" as const, model: spec.id, block: reasoning }] : []),
    { type: "text", text: words },
    ...calls.map(({ id, name, json }) => ({ type: "call" as const, id, name, input: parseArguments(json) })),
  ];
  const cache = counts?.prompt_tokens_details ?? {
    cached_tokens: counts?.cached_tokens ?? counts?.prompt_cache_hit_tokens,
  };
  // Gemini counts its thinking only in the total.
  const output = Math.max(counts?.completion_tokens ?? 0, (counts?.total_tokens ?? 0) - (counts?.prompt_tokens ?? 0));
  return {
    content,
    stop: refused ? "refused" : /malformed/i.test(finish) ? "invalid" : (STOPS[finish] ?? "done"),
    usage: toUsage(counts?.prompt_tokens, output, cache),
    dollars: typeof counts?.cost === "number" ? counts.cost : undefined,
  };
}

/**
 * Adds a streamed piece to its call, by index. Some servers omit or repeat the index: a name with a new id then starts
 * a call.
 */
function addCall(calls: Call[], { index, id, function: piece, extra_content: extra }: CallDelta): void {
  let call = calls.findLast((open) => index == null || open.index === index);
  if (!call || (piece?.name && call.name && (index == null || (id && id !== call.id)))) {
    calls.push((call = { index, id: "", name: "", json: "", extra }));
  }
  call.id ||= id ?? "";
  call.name ||= piece?.name ?? "";
  call.extra ??= extra;
  // llama.cpp has been known to send an object.
  const json: unknown = piece?.arguments ?? "";
  call.json += typeof json === "string" ? json : JSON.stringify(json);
}

/** Joins the streamed pieces of a reasoning block, since its signature is valid only for the whole. */
function addDetail(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
  if (!field || !last || last.type !== piece.type || last.index !== piece.index) return void details.push(piece);
  const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value));
  Object.assign(last, given, { [field]: (last[field] ?? "") + (piece[field] ?? "") });
}
