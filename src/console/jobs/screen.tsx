// The Jobs screen: what is scheduled, and how each job's runs went.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobRun } from "../../store/jobs.ts";
import { call, type Output } from "../api.ts";
import { capitalised, fromNow, fullTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { go, href, redirect } from "../router.ts";
import { Badge, Button, Card, Empty, Facts, Failure, Loaded, Note, type Tone } from "../ui/basics.tsx";
import { confirm, toast } from "../ui/dialog.tsx";
import { Header, ListRow, Page, Split } from "../ui/layout.tsx";
import { RichText } from "../ui/rich-text.tsx";
import { JobForm } from "./form.tsx";
import { inWords } from "./timing.ts";

const REFRESH_MS = 2000;
const TONES: Partial<Record<JobRun["status"], Tone>> = { done: "good", failed: "error", skipped: "warning" };

export function JobsScreen({ path: [id] }: { path: string[] }): VNode {
  const jobs = useQuery("jobs/list", {}, { everyMs: REFRESH_MS });
  const [isAdding, setAdding] = useState(false);
  const add = (kind?: "primary"): VNode => (
    <Button kind={kind} icon="plus" onClick={() => setAdding(true)}>
      New job
    </Button>
  );
  const list = (
    <>
      <Header title="Jobs">{add()}</Header>
      <Loaded query={jobs}>
        {(all) => (
          <div class="scroll rows-of-list">
            {all.length === 0 && (
              <p class="hint">Nothing is scheduled. Add a job here, or ask in a chat: “Remind me to stretch at 3pm”.</p>
            )}
            {all.map((job) => (
              <ListRow
                key={job.id}
                href={href("jobs", job.id)}
                isCurrent={job.id === id}
                title={job.name}
                aside={stateOf(job)}
                lines={[
                  [job.nextRunAt && `Next ${fromNow(job.nextRunAt)}`, inWords(job.when)].filter(Boolean).join(" · "),
                ]}
              />
            ))}
          </div>
        )}
      </Loaded>
    </>
  );
  return (
    <>
      <Split list={list} showing={id ? "detail" : "list"}>
        {id ? (
          <OneJob key={id} id={id} onChanged={jobs.reload} />
        ) : (
          <Empty
            icon="jobs"
            title="Work that happens by itself"
            action={jobs.data?.length === 0 ? add("primary") : undefined}
          >
            A job sends a reminder, or has the model do a task, at a time that you choose. Each job shows its next run
            and its past results.
          </Empty>
        )}
      </Split>
      {isAdding && (
        <JobForm
          onClose={() => setAdding(false)}
          onSaved={(added) => {
            setAdding(false);
            jobs.reload();
            go("jobs", added);
          }}
        />
      )}
    </>
  );
}

function stateOf({ isPaused, lastStatus }: Output<"jobs/list">[number]): VNode | false {
  if (isPaused) return <Badge>Paused</Badge>;
  return (
    (lastStatus === "failed" || lastStatus === "running") && (
      <Badge tone={TONES[lastStatus]}>{capitalised(lastStatus)}</Badge>
    )
  );
}

function OneJob({ id, onChanged }: { id: string; onChanged(): void }): VNode {
  const query = useQuery("jobs/show", { id }, { everyMs: REFRESH_MS });
  const [isEditing, setEditing] = useState(false);
  const action = useAction();
  function refresh(): void {
    query.reload();
    onChanged();
  }
  const act = (name: "jobs/run" | "jobs/pause" | "jobs/resume", done: string): void =>
    action.run(() => call(name, { id }).then(() => (toast(done), refresh())));
  async function remove(): Promise<void> {
    if (
      !(await confirm({
        title: "Delete this job?",
        body: <p>Its past results go with it.</p>,
        verb: "Delete",
        isDangerous: true,
      }))
    ) {
      return;
    }
    await call("jobs/remove", { id });
    redirect("jobs");
    onChanged();
  }

  return (
    <>
      <Header title={query.data?.job.name ?? "Job"} level={2} back={href("jobs")} />
      <Page label="The job">
        <Loaded query={query}>
          {({ job, when, nextRunAt, runs, destination, channelIsOff }) => (
            <>
              <div class="row wrap">
                <Button icon="play" onClick={() => act("jobs/run", "Started.")}>
                  Run now
                </Button>
                <Button
                  icon={job.paused ? "jobs" : "pause"}
                  onClick={() => (job.paused ? act("jobs/resume", "Resumed.") : act("jobs/pause", "Paused."))}
                >
                  {job.paused ? "Resume" : "Pause"}
                </Button>
                <Button icon="edit" onClick={() => setEditing(true)}>
                  Edit
                </Button>
                <Button kind="quiet" icon="trash" label="Delete the job" onClick={() => action.run(remove)} />
              </div>
              <Failure error={action.error} />
              {job.paused && <Note tone="warning">Paused. {job.paused}</Note>}
              {"refusal" in destination && <Note tone="error">It cannot run. {destination.refusal}</Note>}
              {channelIsOff && <Note tone="warning">Its channel is off, so it waits until that is on again.</Note>}
              <Card>
                <RichText text={job.message} format="plain" />
                <Facts
                  rows={{
                    Kind: capitalised(job.kind),
                    When: `${capitalised(inWords(when))} (${job.zone})`,
                    "Next run": nextRunAt && `${fullTime(nextRunAt)}, ${fromNow(nextRunAt)}`,
                    Skill: job.skill && <a href={href("skills", "library", job.skill)}>{job.skill}</a>,
                    Check: job.check && <code>{job.check.command}</code>,
                    "Results go to": "conversation" in destination && (
                      <a href={href("conversations", destination.conversation)}>{destination.conversation}</a>
                    ),
                  }}
                />
              </Card>
              <Card title="Past runs">
                {runs.length === 0 && <p class="muted">It has not run yet.</p>}
                <ul class="divided">
                  {runs.map((run) => (
                    <Run key={run.id} run={run} isMarkdown={job.kind === "task" && run.status === "done"} />
                  ))}
                </ul>
              </Card>
              {isEditing && (
                <JobForm
                  editing={{ job, when }}
                  onClose={() => setEditing(false)}
                  onSaved={() => (setEditing(false), refresh())}
                />
              )}
            </>
          )}
        </Loaded>
      </Page>
    </>
  );
}

function Run({
  run: { status, startedAt, dueAt, late, missed, interrupted, result },
  isMarkdown,
}: {
  run: JobRun;
  isMarkdown: boolean;
}): VNode {
  const facts = [
    dueAt === undefined && "by hand",
    late && "late",
    missed > 0 && `${missed} missed`,
    interrupted && "interrupted",
    status === "done" && !result && "nothing to say",
  ];
  return (
    <li class="stack tight">
      <div class="row">
        <Badge tone={TONES[status]}>{capitalised(status)}</Badge>
        <small>{[fullTime(startedAt), ...facts].filter(Boolean).join(" · ")}</small>
      </div>
      {result && <RichText text={result} format={isMarkdown ? "markdown" : "plain"} />}
    </li>
  );
}
