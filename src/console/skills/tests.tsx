// Runs a skill's tests, alone or against another version, and has the model draft cases or tune the description.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TestRun } from "../../gateway/http/console/testing.ts";
import { counted, formatDollars } from "../../lib/text/format.ts";
import { describeSpend } from "../../manage/skills/testing/wording.ts";
import { call } from "../api.ts";
import { useAction, useQuery } from "../hooks.ts";
import { href } from "../router.ts";
import { Button, Card, Failure, Note } from "../ui/basics.tsx";
import { toast } from "../ui/dialog.tsx";
import { SelectField } from "../ui/forms.tsx";
import { Results, TuningResult } from "./test-results.tsx";

const PROGRESS_MS = 400;
const MAX_VERSIONS = 20;
const RUNS = ["1", "3", "5", "10"].map((count): [string, string] => [count, count]);
const DOING = { test: "Running the cases", draft: "Drafting cases", tune: "Tuning the description" };

export function Tests({
  name,
  hasVersions,
  onChanged,
}: {
  name: string;
  hasVersions: boolean;
  onChanged(): void;
}): VNode {
  const [runs, setRuns] = useState("1");
  const [against, setAgainst] = useState("");
  const [isFollowing, setFollowing] = useState(false);
  const latest = useQuery("tests/latest", { name }, { everyMs: isFollowing ? PROGRESS_MS : undefined });
  const run = latest.data?.run;
  const isRunning = run?.isRunning ?? false;
  if (isRunning !== isFollowing) setFollowing(isRunning);

  const request = { name, runs: Number(runs), against: against || undefined };
  const plan = useQuery("tests/plan", request, { revision: run?.drafted !== undefined });
  const history = useQuery("versions/list", hasVersions ? { target: { kind: "skill", name } } : undefined);
  const earlier = history.data?.versions.slice(1, MAX_VERSIONS).filter(({ removed }) => !removed) ?? [];
  const others: [string, string][] = [
    ["", "Nothing"],
    ["none", "No skill at all"],
    ...earlier.map(({ number }): [string, string] => [String(number), `Version ${number}`]),
  ];
  const action = useAction();
  const act = (work: () => Promise<unknown>): void => action.run(() => work().finally(latest.reload));
  const { turns = 0, dollars: cost = 0 } = plan.data?.estimate ?? {};
  const isBlocked = isRunning || !plan.data;

  function compareWith(other: string): void {
    setAgainst(other);
    // One run of each case can hardly show a difference.
    if (other && runs === "1") setRuns("3");
  }
  async function applyTuning(): Promise<void> {
    await call("tests/apply-tuning", { name });
    toast("The description is saved.");
    onChanged();
  }

  return (
    <>
      <Card>
        <div class="pair">
          <SelectField label="Compare with" value={against} options={others} onChange={compareWith} />
          <SelectField label="Runs of each case" value={runs} options={RUNS} onChange={setRuns} />
        </div>
        <Failure error={plan.error ?? action.error ?? latest.error} />
        {plan.data && (
          <p class="muted">
            {turns === 0
              ? "This skill has no cases yet. The model can draft some from its instructions."
              : `That is ${counted(turns, "conversation")} with ${plan.data.model}, for roughly ${formatDollars(cost)}. They run on copies, and change nothing of yours. Tuning costs several times as much.`}
          </p>
        )}
        <div class="row wrap">
          <Button
            kind="primary"
            icon="play"
            disabled={isBlocked || turns === 0}
            onClick={() => act(() => call("tests/start", request))}
          >
            Run the tests
          </Button>
          <Button disabled={isBlocked} onClick={() => act(() => call("tests/draft", { name }))}>
            Draft cases
          </Button>
          <Button
            disabled={isBlocked || turns === 0}
            onClick={() => act(() => call("tests/tune", { name, runs: Math.max(3, request.runs) }))}
          >
            Tune the description
          </Button>
        </div>
      </Card>
      {run && isRunning && <Progress run={run} onStop={() => act(() => call("tests/stop", { name }))} />}
      <Failure error={run?.error} />
      {run?.results?.skills.map((result) => (
        <Results key={result.skill} result={result} />
      ))}
      {run?.tuning && <TuningResult tuning={run.tuning} onApply={() => act(applyTuning)} />}
      {run?.drafted && (
        <Note
          tone="good"
          action={
            <a class="button" href={href("skills", "library", name, "edit", "evals/eval_queries.json")}>
              Read them
            </a>
          }
        >
          Added {counted(run.drafted.triggers, "trigger case")} and {counted(run.drafted.tasks, "task case")}. A model
          wrote them, so check that they say what you mean.
        </Note>
      )}
      {run && !isRunning && <small role="status">Finished: {describeSpend(run.spend)}.</small>}
    </>
  );
}

function Progress({ run, onStop }: { run: TestRun; onStop(): void }): VNode {
  const { kind, done, planned } = run;
  return (
    <Card
      title={DOING[kind]}
      action={
        <Button icon="stop" onClick={onStop}>
          Stop
        </Button>
      }
    >
      <progress aria-label={DOING[kind]} max={planned || 1} value={planned > 0 ? done : undefined} />
      <small>
        {planned > 0 && `${done} of ${planned} done · `}
        {describeSpend(run.spend)}. You can leave this page meanwhile.
      </small>
    </Card>
  );
}
