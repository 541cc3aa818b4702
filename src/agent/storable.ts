import { randomUUID } from "node:crypto";
import { callsOf, text, type AssistantMessage, type Message } from "../domain/messages.ts";
import type { ModelReply } from "../domain/model.ts";

/** A reply as a message that every provider will take back: no blank text, no odd or repeated id, no half emoji. */
export function storable(reply: ModelReply, history: Message[]): AssistantMessage {
  const taken = new Set(history.flatMap(callsOf).map((call) => call.id));
  const content = reply.content.flatMap((block): AssistantMessage["content"] => {
    if (block.type === "native") return [block];
    if (block.type === "text") return block.text.trim() ? [text(block.text)] : [];
    const sound = /^[\w-]{1,40}$/.test(block.id) && !taken.has(block.id);
    const id = sound ? block.id : `call_${randomUUID().replaceAll("-", "")}`;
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
