import { tokensIn } from "../agent/compaction.ts";
import { text } from "../agent/messages.ts";
import {
  ModelError,
  type Model,
  type ModelEvent,
  type ModelReply,
  type ModelRequest,
  type Usage,
} from "../agent/model.ts";
import type { Config } from "../config/config.ts";
import type { Database } from "../store/database.ts";
import { recordRequest, spentToday, usedUnpriced, type Account } from "../store/requests.ts";
import { estimateTokens } from "../text/tokens.ts";
import { costOf, type ListPrice } from "./prices.ts";

const WEEK_MS = 7 * 86_400_000;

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
      const book = (
        reported: Usage | undefined,
        content: ModelReply["content"],
        billed?: number,
      ): number | undefined => {
        const usage = reported && Object.values(reported).some(Boolean) ? reported : estimateUsage(request, content);
        const dollars = costOf(usage, price) ?? billed;
        recordRequest(db, { ...account(), model: model.id, usage, dollars, ms: performance.now() - started });
        return dollars;
      };

      let begun: { said: string; usage?: Usage } | undefined;
      const listen = (event: ModelEvent): void => {
        begun ??= { said: "" };
        if (event.type === "text") begun.said += event.delta;
        if (event.type === "thinking") begun.usage = event.usage;
        emit(event);
      };
      const reply = await model.complete(request, listen).catch((error: unknown) => {
        // A reply that breaks off, or is stopped, is paid for all the same.
        if (begun) book(begun.usage && { ...begun.usage, output: estimateTokens(begun.said) }, [text(begun.said)]);
        throw error;
      });
      const { byGuest, job } = account();
      const unheardOf = !price && !byGuest && job === undefined && !usedUnpriced(db, model.id, Date.now() - WEEK_MS);
      const dollars = book(reply.usage, reply.content, reply.dollars);
      return dollars === undefined && unheardOf ? { ...reply, notice: unknownPrice([model.id]) } : reply;
    },
  };
}

/** A server that reports no tokens must not slip past the budget. */
function estimateUsage({ system, tools, messages }: ModelRequest, content: ModelReply["content"]): Usage {
  const input = estimateTokens(system + JSON.stringify(tools)) + tokensIn(messages);
  return { input, output: tokensIn([{ role: "assistant", content }]), cacheRead: 0, cacheWrite: 0 };
}

export function unknownPrice(models: string[]): string {
  return `The price of ${models.join(" and ")} is unknown, so dailyBudgetUsd does not limit it. Use it through a preset with a price: modelPresets.NAME.price.`;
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
