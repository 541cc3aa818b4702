// What a test has found: a chart of the two variants, whether they really differ, and each case with its runs.
import type { VNode } from "preact";
import { counted, formatDuration } from "../../lib/text/format.ts";
import type { TuningPlan } from "../../manage/skills/testing/operations.ts";
import type { CaseResult, CaseRun } from "../../manage/skills/testing/run-cases.ts";
import type { Difference } from "../../manage/skills/testing/scores.ts";
import type { SkillResult, VariantResult } from "../../manage/skills/testing/test.ts";
import { describeDifference, percent } from "../../manage/skills/testing/wording.ts";
import { capitalised, compact } from "../format.ts";
import { Badge, Button, Card, Note } from "../ui/basics.tsx";
import { Bars } from "../ui/charts.tsx";
import { Code, Diff, Disclosure, OutcomeMark } from "../ui/code.tsx";

export function Results({ result: { notes, current, against, difference } }: { result: SkillResult }): VNode {
  const winners = Object.entries(current?.wonInstead ?? {}).map(
    ([name, times]) => `${name} (${counted(times, "time")})`,
  );
  const passed = current?.cases.filter(({ status }) => status === "pass").length;
  return (
    <>
      {notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      {current && (
        <Card title={`${passed} of ${counted(current.cases.length, "case")} passed`}>
          {against && difference && <Verdict difference={difference} other={against} />}
          <Chart variants={against ? [current, against] : [current]} />
          {winners.length > 0 && <Note tone="warning">Loaded instead of it: {winners.join(", ")}.</Note>}
          <div class="stack tight">
            {current.cases.map((each, at) => (
              <Case key={at} result={each} other={against && { label: against.label, result: against.cases[at] }} />
            ))}
          </div>
        </Card>
      )}
    </>
  );
}

function Verdict({ difference, other }: { difference: Difference; other: VariantResult }): VNode {
  const tone = ({ better: "good", worse: "error", noise: "plain", unknown: "plain" } as const)[difference.verdict];
  return <Note tone={tone}>{describeDifference(difference, other.label, other.cases[0]?.runs.length ?? 1)}</Note>;
}

const MEASURES = [
  { key: "passRate", title: "Runs that passed", format: percent, full: 1 },
  { key: "recall", title: "Loaded when it should be (recall)", format: percent, full: 1 },
  { key: "precision", title: "Right when it was loaded (precision)", format: percent, full: 1 },
  { key: "tokensPerRun", title: "Tokens for a run", format: compact, full: undefined },
  { key: "msPerRun", title: "Time for a run", format: formatDuration, full: undefined },
] as const;

function Chart({ variants }: { variants: VariantResult[] }): VNode {
  return (
    <div class="chart-grid">
      {MEASURES.filter(({ key }) => variants.some((variant) => variant[key] !== null)).map(
        ({ key, title, format, full }) => (
          <Bars
            key={key}
            title={title}
            full={full}
            bars={variants.map(({ label, [key]: value }, index) => ({
              label: capitalised(label),
              value: value ?? 0,
              text: value === null ? "–" : format(value),
              isBaseline: index > 0,
            }))}
          />
        ),
      )}
    </div>
  );
}

const tally = ({ runs }: CaseResult): string =>
  `${runs.filter(({ status }) => status === "pass").length}/${runs.length}`;

function Case({
  result,
  other,
}: {
  result: CaseResult;
  other?: { label: string; result: CaseResult | undefined };
}): VNode {
  const { kind, prompt, shouldTrigger, status, runs } = result;
  const summary = (
    <>
      <OutcomeMark outcome={status === "pass" ? "done" : "failed"} />
      <span class="one-line grow">{prompt}</span>
      <Badge>{kind === "task" ? "Task" : shouldTrigger ? "Should load" : "Should not"}</Badge>
      <small class="whole number">
        {tally(result)}
        {other?.result && ` vs ${tally(other.result)}`}
      </small>
    </>
  );
  return (
    <Disclosure summary={summary}>
      <p>{prompt}</p>
      <ul class="divided">
        {runs.map((run, at) => (
          <Run key={at} title={`Run ${at + 1}`} run={run} />
        ))}
        {other?.result?.runs.map((run, at) => (
          <Run key={`other ${at}`} title={`${capitalised(other.label)}, run ${at + 1}`} run={run} />
        ))}
      </ul>
    </Disclosure>
  );
}

function Run({
  title,
  run: { status, reason, findings = [], loaded, answer, commands = [] },
}: {
  title: string;
  run: CaseRun;
}): VNode {
  return (
    <li class="stack tight">
      <div class="row wrap">
        <Badge tone={status === "pass" ? "good" : "error"}>{capitalised(status)}</Badge>
        <small>
          {title} · {loaded.length > 0 ? `loaded ${loaded.join(", ")}` : "loaded no skill"}
        </small>
      </div>
      {reason && <p>{reason}</p>}
      {findings.map(({ claim, passed, reason: why, evidence }) => (
        <Note key={claim} tone={passed ? "good" : "error"}>
          {claim} {!passed && why} {evidence && <q>{evidence}</q>}
        </Note>
      ))}
      {commands.length > 0 && <Code caption="Commands" text={commands.join("\n")} />}
      {answer && <Code caption="Answer" text={answer} />}
    </li>
  );
}

export function TuningResult({
  tuning: { current, proposed, difference, won, refusal },
  onApply,
}: {
  tuning: TuningPlan;
  onApply(): void;
}): VNode {
  if (!proposed) return <Note tone="good">Every trigger case passes, so there is nothing to tune.</Note>;
  return (
    <Card title={won ? "A better description" : "No better description was found"}>
      <Diff lines={[`-${current.description}`, `+${proposed.description}`]} />
      <p class="muted">Both were tried on cases that the model did not see while it wrote.</p>
      {difference && (
        <Verdict difference={difference} other={{ ...current.heldOut, label: "the present description" }} />
      )}
      <Chart
        variants={[
          { ...proposed.heldOut, label: "proposed" },
          { ...current.heldOut, label: "present" },
        ]}
      />
      {won &&
        (refusal ? (
          <Note>{refusal}</Note>
        ) : (
          <div class="row">
            <Button kind="primary" onClick={onApply}>
              Use this description
            </Button>
          </div>
        ))}
    </Card>
  );
}
