// The Overview screen: status, people, spend, settings and logins.
import * as z from "zod";
import { formatCost } from "../../../assistant/commands/usage.ts";
import { localDate } from "../../../lib/text/time.ts";
import { listLogins, revokeLogin } from "../../../manage/logins.ts";
import { approve, deny, listPairings, revoke } from "../../../manage/pairing.ts";
import { changeSafeSetting, listSafeSettings } from "../../../manage/safe-settings.ts";
import { getStatus } from "../../../manage/status/status.ts";
import { inputTokens, summarizeUsage } from "../../../manage/usage.ts";
import type { Totals } from "../../../store/requests.ts";
import { operation } from "./operation.ts";

type Spent = Pick<Totals, "name" | "dollars" | "requests"> & { tokens: number; cost: string };

function spent(totals: Totals): Spent {
  const { name, dollars, requests, output } = totals;
  return { name, dollars, requests, tokens: inputTokens(totals) + output, cost: formatCost(totals) };
}

export const OVERVIEW = {
  status: operation({ live: z.boolean() }, (options, { assistant }) => getStatus(assistant.config, options)),

  usage: operation({ days: z.int().min(1).max(366) }, ({ days }, { assistant: { config, db } }) => {
    const { by, today, total, dailyBudgetUsd } = summarizeUsage(config, db, days);
    return {
      days,
      dailyBudgetUsd,
      today: { date: localDate(Date.now()), dollars: today.dollars, cost: formatCost(today) },
      cost: formatCost(total),
      byDay: by.day.map(spent),
      byModel: by.model.map(spent),
      byJob: by.job.map(spent),
    };
  }),

  "people/list": operation({}, (_, { assistant }) => listPairings(assistant.db)),

  "people/approve": operation(
    { code: z.string(), asOwner: z.boolean() },
    ({ code, asOwner }, { assistant, gateway }) => {
      approve(assistant.config, assistant.db, code, asOwner);
      gateway.wake();
    },
  ),

  "people/deny": operation({ code: z.string() }, ({ code }, { assistant }) => void deny(assistant.db, code)),

  "people/revoke": operation({ who: z.string() }, ({ who }, { assistant, gateway }) => {
    const { stillAdmitted } = revoke(assistant.config, assistant.db, who);
    gateway.wake();
    return { stillAdmitted };
  }),

  "settings/list": operation({}, (_, { assistant }) => listSafeSettings(assistant.config)),

  /** Without `text`, the key goes back to its default. */
  "settings/change": operation({ key: z.string(), text: z.string().optional() }, ({ key, text }, { assistant }) =>
    changeSafeSetting(assistant.config, key, text),
  ),

  "logins/list": operation({}, (_, { assistant, login }) =>
    listLogins(assistant.db).map((each) => ({ ...each, isThis: each.id === login.id })),
  ),

  "logins/revoke": operation({ id: z.string() }, ({ id }, { assistant, gateway }) => {
    revokeLogin(assistant.db, id);
    // A browser that waits for news of a chat learns of it at once.
    gateway.web.changed();
  }),
};
