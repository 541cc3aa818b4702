// Records what each request costs, and refuses requests once the daily budget is spent.
import type { Config } from "../config/config.ts";
import { text } from "../domain/messages.ts";
import { ModelError, type Model, type ModelEvent, type ModelReply, type Usage } from "../domain/model.ts";
import { tokensIn, tokensInRequest, estimateTokens } from "../domain/tokens.ts";
import { DAY_MS } from "../lib/durations.ts";
import type { Database } from "../store/database.ts";
import { recordRequest, spentToday, usedAtEstimate, type Account } from "../store/requests.ts";
import { CAUTIOUS_PRICE, costOf, priceOf } from "./prices.ts";
import type { ModelSpec } from "./resolve.ts";

const WEEK_MS = 7 * DAY_MS;

export function withBudget(model: Model, spec: ModelSpec, config: Config, db: Database, account: () => Account): Model {
  return {
    ...model,
    async complete(request, emit) {
      const refusal = overBudget(config, db, account().byGuest);
      if (refusal) throw new ModelError("budget", refusal);
      const price = await priceOf(db, spec);
      const started = performance.now();

      /** `billed` is the provider's own figure, which only the user's own price overrides. */
      function recordCost(reported: Usage | undefined, content: ModelReply["content"], billed?: number): number {
        // A server that reports no tokens must not slip past the budget.
        const usage =
          reported && Object.values(reported).some(Boolean)
            ? reported
            : { input: tokensInRequest(request), output: tokensIn([{ content }]), cacheRead: 0, cacheWrite: 0 };
        const stated = spec.price || (billed === 0 && !price.estimated) ? undefined : billed;
        const dollars = stated ?? costOf(usage, price);
        const estimated = stated === undefined && price.estimated === true;
        recordRequest(db, {
          ...account(),
          model: model.id,
          usage,
          dollars,
          estimated,
          ms: performance.now() - started,
        });
        return dollars;
      }

      let partialReply: { said: string; usage?: Usage } | undefined;
      const listen = (event: ModelEvent): void => {
        partialReply ??= { said: "" };
        if (event.type === "text") partialReply.said += event.delta;
        if (event.type === "thinking") partialReply.usage = event.usage ?? partialReply.usage;
        emit(event);
      };
      const reply = await model.complete(request, listen).catch((error: unknown) => {
        // A reply that breaks off, or is stopped, is paid for all the same.
        if (partialReply) {
          const { usage, said } = partialReply;
          recordCost(usage && { ...usage, output: estimateTokens(said) }, [text(said)]);
        }
        throw error;
      });
      const { byGuest, job } = account();
      const isOwnerChat = !byGuest && job === undefined;
      const shouldExplainEstimate =
        price.estimated &&
        reply.dollars === undefined &&
        isOwnerChat &&
        !usedAtEstimate(db, model.id, Date.now() - WEEK_MS);
      const dollars = recordCost(reply.usage, reply.content, reply.dollars);
      return { ...reply, dollars, ...(shouldExplainEstimate && { notice: explainEstimate([model.id]) }) };
    },
  };
}

export function explainEstimate(models: string[]): string {
  return `No price is listed for ${models.join(" and ")}, so the budget counts a cautious estimate: $${CAUTIOUS_PRICE.input} for a million tokens in, and $${CAUTIOUS_PRICE.output} out. To give the real one, set modelPresets.NAME.price.`;
}

/** Why no request may be sent now, if so. A guest is not told the owner's figures. */
export function overBudget(config: Config, db: Database, byGuest: boolean): string | undefined {
  const { dailyBudgetUsd, guestBudgetShare } = config.agents.defaults;
  const { dollars, guestDollars } = spentToday(db);
  if (byGuest && (dollars >= dailyBudgetUsd || guestDollars >= dailyBudgetUsd * guestBudgetShare)) {
    return "Today's budget for guests is used up. It starts again at midnight.";
  }
  if (dollars < dailyBudgetUsd) return undefined;
  return `Today's budget of $${dailyBudgetUsd} is used up. It starts again at midnight, or the owner can raise it with \`/config set agents.defaults.dailyBudgetUsd DOLLARS\`.`;
}
