import type { Model } from "../agent/model.ts";
import type { Config } from "../config/config.ts";
import type { Preset } from "../config/schema.ts";
import type { Database } from "../store/database.ts";
import type { Account } from "../store/requests.ts";
import { withBudget } from "./budget.ts";
import { requireAccess, resolveModel, type ModelSpec } from "./resolve.ts";
import { withDeadlines, withFallback, withRetries } from "./retry.ts";

const ATTEMPTS = 6;
const HURRIED_ATTEMPTS = 3;

export interface ModelChoice {
  /** A preset's or a model's name. Without it, the default. */
  name?: string;
  account: () => Account;
  /** Fewer attempts, for work that holds someone up and can be done without. */
  hurried?: boolean;
}

/** Returns a model that keeps to deadlines, retries, falls back and stays within the budget. */
export type Models = (choice: ModelChoice) => Model;

/** Each SDK loads when it is first needed. */
const ADAPTERS: Record<ModelSpec["endpoint"]["api"], () => Promise<{ connect(spec: ModelSpec): Model["complete"] }>> = {
  anthropic: () => import("./anthropic.ts"),
  chat: () => import("./openai/chat.ts"),
  responses: () => import("./openai/responses.ts"),
};

/** The provider's model with nothing round it. */
export function bareModel(config: Config, spec: ModelSpec): Model {
  let connection: Promise<Model["complete"]> | undefined;
  return {
    id: spec.id,
    contextWindow: spec.contextWindow,
    maxTokens: spec.maxTokens,
    async complete(request, emit) {
      requireAccess(config, spec.endpoint);
      connection ??= ADAPTERS[spec.endpoint.api]().then((adapter) => adapter.connect(spec));
      return (await connection)(request, emit);
    },
  };
}

export function openModels(config: Config, db: Database): Models {
  const opened = new Map<string | Preset | undefined, { spec: ModelSpec; model: Model }>();

  function open(name: string | Preset | undefined, { account, hurried }: ModelChoice): Model {
    let entry = opened.get(name);
    if (!entry) {
      const spec = resolveModel(config, name);
      const { key, local, idleTimeoutS = local ? 900 : 300, timeoutS = local ? 3600 : 1200 } = spec.endpoint;
      entry = { spec, model: withDeadlines(bareModel(config, spec), idleTimeoutS, timeoutS, `providers.${key}`) };
      opened.set(name, entry);
    }
    const { price, endpoint } = entry.spec;
    return withRetries(
      withBudget(entry.model, price, config, db, account),
      hurried ? HURRIED_ATTEMPTS : ATTEMPTS,
      (endpoint.retryDelayS ?? 0.5) * 1000,
    );
  }

  return (choice) =>
    config.agents.defaults.fallbackModels.reduce(
      (model, name) => withFallback(model, () => open(name, choice)),
      open(choice.name, choice),
    );
}
