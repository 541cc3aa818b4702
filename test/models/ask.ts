import { text, type Message } from "../../src/domain/messages.ts";
import type { Model, ModelEvent, ModelRequest } from "../../src/domain/model.ts";

export const user = (words: string): Message => ({ role: "user", content: [text(words)] });

export const LOOK = {
  name: "look",
  description: "Look something up.",
  parameters: { type: "object", properties: { what: { type: "string" } } },
};

/** One request, with the events that it gave and the text that a user would have been shown. */
export async function ask(model: Model, request: Partial<ModelRequest> = {}) {
  const events: ModelEvent[] = [];
  const defaults = { system: "Be brief.", messages: [user("Hi")], tools: [LOOK], signal: new AbortController().signal };
  const reply = await model.complete({ ...defaults, ...request }, (event) => events.push(event));
  const live = events.slice(events.findLastIndex(({ type }) => type === "retry") + 1);
  return { ...reply, events, streamed: live.map((event) => (event.type === "text" ? event.delta : "")).join("") };
}
