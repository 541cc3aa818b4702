// Builds the model that a turn talks to, from the inside out: limits, deadlines, budget, crowding, retries, fallbacks.
import type { Config } from "../config/config.ts";
import type { Preset } from "../config/schema.ts";
import type { Model } from "../domain/model.ts";
import type { Database } from "../store/database.ts";
import type { Account } from "../store/requests.ts";
import { withBudget } from "./budget.ts";
import { withLineWhenCrowded } from "./crowding.ts";
import { serverOf } from "./http.ts";
import { currentSpec, knownSpec, sendWithinLimits } from "./limits.ts";
import { findMissingSetting, resolveModel } from "./resolve.ts";
import { withDeadlines, withFallback, withRetries } from "./retry.ts";
import { createSender, type Send } from "./send.ts";

const ATTEMPTS = 6;
const FEWER_ATTEMPTS = 3;

export interface ModelChoice {
  /** A preset's or a model's name. Without it, the default. */
  name?: string;
  /** Whom the cost is charged to. It is called for each request. */
  account: () => Account;
  /** Give up sooner. For optional work that keeps someone waiting, such as a summary. */
  fewerRetries?: boolean;
}

export interface Models {
  /** A model with the limits that are known so far. Opening it sends no request. */
  open(choice: ModelChoice): Model;
  /** Asks the model's server for its limits, unless they are cached. Call it before sizing a prompt. */
  refresh(name: string | undefined, signal: AbortSignal): Promise<void>;
}

export function openModels(config: Config, db: Database): Models {
  const senders = new Map<string, Send>();

  function openOne(name: string | Preset | undefined, { account, fewerRetries }: ModelChoice): Model {
    const spec = resolveModel(config, name);
    const send = senders.get(spec.id) ?? createSender(config);
    senders.set(spec.id, send);
    const { contextWindow, maxTokens, isSmall } = knownSpec(db, spec);
    const sized: Model = { id: spec.id, contextWindow, maxTokens, isSmall, complete: sendWithinLimits(db, spec, send) };

    const { local, endpoint } = spec;
    const { idleTimeoutS = local ? 900 : 300, timeoutS = local ? 3600 : 1200, retryDelayS = 0.5 } = endpoint;
    const timed = withDeadlines(sized, idleTimeoutS, timeoutS, `providers.${endpoint.key}`);
    const budgeted = withBudget(timed, spec, config, db, account);
    const lined = withLineWhenCrowded(budgeted, serverOf(endpoint));
    return withRetries(lined, fewerRetries ? FEWER_ATTEMPTS : ATTEMPTS, retryDelayS * 1000);
  }

  return {
    open: (choice) =>
      config.agents.defaults.fallbackModels.reduce(
        (model, name) => withFallback(model, () => openOne(name, choice)),
        openOne(choice.name, choice),
      ),
    async refresh(name, signal) {
      const spec = resolveModel(config, name);
      if (!findMissingSetting(config, spec.endpoint)) await currentSpec(db, spec, signal);
    },
  };
}
