import { ModelError, type Model } from "../agent/model.ts";
import type { Config } from "../config/config.ts";
import type { Database } from "../store/database.ts";
import { recordRequest, spentToday, type Account } from "../store/requests.ts";
import { costOf, type ListPrice } from "./prices.ts";

/** Books each request, and sends none once the day's money is spent. */
export function withBudget(
  model: Model,
  price: ListPrice | undefined,
  config: Config,
  db: Database,
  account: () => Account,
): Model {
  return {
    ...model,
    async complete(request, emit) {
      const refusal = overBudget(config, db, account().byGuest);
      if (refusal) throw new ModelError("budget", refusal);
      const started = performance.now();
      const reply = await model.complete(request, emit);
      const { usage } = reply;
      recordRequest(db, {
        ...account(),
        model: model.id,
        usage,
        dollars: costOf(usage, price),
        ms: performance.now() - started,
      });
      return reply;
    },
  };
}

/** Why no request may be sent now, if so. A guest is not told the owner's figures. */
export function overBudget(config: Config, db: Database, byGuest: boolean): string | undefined {
  const { dailyBudgetUsd, guestBudgetShare } = config.agents.defaults;
  const { dollars, guestDollars } = spentToday(db);
  if (byGuest && (dollars >= dailyBudgetUsd || guestDollars >= dailyBudgetUsd * guestBudgetShare)) {
    return "Today's budget for guests is used up. It starts again at midnight.";
  }
  if (dollars < dailyBudgetUsd) return undefined;
  return `Today's budget of $${dailyBudgetUsd} is used up. It starts again at midnight, or raise agents.defaults.dailyBudgetUsd in the config.`;
}
