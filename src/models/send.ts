// One request to one model, through the adapter for its protocol, with no retries and no budget.
import type { Config } from "../config/config.ts";
import type { Quirks } from "../config/providers.ts";
import type { Model, ModelEvent, ModelReply, ModelRequest } from "../domain/model.ts";
import { requireAccess, type ModelSpec } from "./resolve.ts";
import { hidingThoughts } from "./thoughts.ts";

export type Send = (spec: ModelSpec, request: ModelRequest, emit: (event: ModelEvent) => void) => Promise<ModelReply>;

/** What each protocol's module exports as `complete`. It adds to `learned` what the server's refusals teach. */
export type Adapter = (...call: [...Parameters<Send>, learned: Quirks]) => Promise<ModelReply>;

const ADAPTERS: Record<ModelSpec["endpoint"]["api"], () => Promise<{ complete: Adapter }>> = {
  anthropic: () => import("./anthropic.ts"),
  chat: () => import("./openai/chat.ts"),
  responses: () => import("./openai/responses.ts"),
  ollama: () => import("./ollama.ts"),
};

/** Make one for each model, since it remembers that model's quirks. */
export function createSender(config: Config): Send {
  const learned: Quirks = {};
  return async (spec, request, emit) => {
    requireAccess(config, spec.endpoint);
    const { complete } = await ADAPTERS[spec.endpoint.api]();
    return hidingThoughts((filtered) => complete(spec, request, filtered, learned), emit);
  };
}

/** The provider's model without any of the wrappers in models.ts. */
export function bareModel(config: Config, spec: ModelSpec): Model {
  const send = createSender(config);
  const { id, contextWindow, maxTokens } = spec;
  return { id, contextWindow, maxTokens, complete: (request, emit) => send(spec, request, emit) };
}
