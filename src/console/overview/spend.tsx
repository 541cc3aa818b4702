// What the bot has spent, by day, by model and by job.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { DAY_MS } from "../../lib/durations.ts";
import type { Output } from "../api.ts";
import { compact, dayOf } from "../format.ts";
import { useQuery } from "../hooks.ts";
import { Card, Figures, Loaded } from "../ui/basics.tsx";
import { Bars, Columns, type Bar } from "../ui/charts.tsx";
import { Select } from "../ui/forms.tsx";

type Usage = Output<"usage">;

const MAX_BARS = 8;

export function Spend(): VNode {
  const [days, setDays] = useState("30");
  const usage = useQuery("usage", { days: Number(days) });
  const periods = ["7", "30", "90"].map((count): [string, string] => [count, `${count} days`]);
  return (
    <Card title="Spend" action={<Select label="Period" value={days} options={periods} onChange={setDays} />}>
      <Loaded query={usage}>{(data) => <Charts usage={data} />}</Loaded>
    </Card>
  );
}

function Charts({ usage }: { usage: Usage }): VNode {
  const { days, today, dailyBudgetUsd, byDay, byModel, byJob } = usage;
  const sum = (key: "dollars" | "requests"): number => byDay.reduce((total, day) => total + day[key], 0);
  // A model on the owner's own machine costs nothing, so then the charts show tokens.
  const isPriced = sum("dollars") > 0;
  const bar = ({ name, dollars, tokens, cost }: Usage["byDay"][number]): Bar => ({
    label: name,
    value: isPriced ? dollars : tokens,
    text: isPriced ? cost : `${compact(tokens)} tokens`,
  });
  const everyDay = Array.from({ length: days }, (_, index): Bar => {
    // The dates are those of the bot's time zone. They are only counted back here, and never converted.
    const date = new Date(Date.parse(today.date) - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    const spent = byDay.find(({ name }) => name === date);
    return { ...(spent ? bar(spent) : { value: 0, text: "nothing" }), label: dayOf(Date.parse(`${date}T12:00`)) };
  });
  const figures = {
    [`Today, of $${dailyBudgetUsd}`]: today.cost,
    [`In ${days} days`]: usage.cost,
    Requests: compact(sum("requests")),
  };
  return (
    <>
      <Figures figures={figures} />
      {byDay.length === 0 ? (
        <p class="muted">The model has not been asked in this time.</p>
      ) : (
        <Columns title="By day" bars={everyDay} />
      )}
      {byModel.length > 0 && <Bars title="By model" bars={byModel.slice(0, MAX_BARS).map(bar)} />}
      {byJob.length > 0 && <Bars title="By job" bars={byJob.slice(0, MAX_BARS).map(bar)} />}
      {usage.cost.includes("~") && <small>~ marks an estimate, for a model whose price is not known.</small>}
    </>
  );
}
