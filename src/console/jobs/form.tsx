// The form for a new job, or for a change to one. It shows how the time is understood while it is being typed.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Job } from "../../store/jobs.ts";
import { call, type Input } from "../api.ts";
import { dayAndTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { Note } from "../ui/basics.tsx";
import { Code, Disclosure } from "../ui/code.tsx";
import { confirm, Dialog, FormButtons } from "../ui/dialog.tsx";
import { Form, SelectField, TextField } from "../ui/forms.tsx";
import { readWhen, timingOf, WAYS } from "./timing.ts";

/** A task that runs more often than hourly gets a warning about its cost. */
const MANY_RUNS_A_DAY = 24;

interface JobFormProps {
  /** The job to change, with its timing in words. */
  editing?: { job: Job; when: string };
  onClose(): void;
  onSaved(id: string): void;
}

export function JobForm({ editing, onClose, onSaved }: JobFormProps): VNode {
  const job = editing?.job;
  const first = {
    name: job?.name ?? "",
    kind: job?.kind ?? "task",
    message: job?.message ?? "",
    zone: job?.zone ?? "",
    skill: job?.skill ?? "",
    check: job?.check?.command ?? "",
    ...(editing ? readWhen(editing.when) : { way: "daily" as const, time: "" }),
  };
  const [fields, setFields] = useState(first);
  const bind = (key: keyof typeof first): { value: string; onChange(value: string): void } => ({
    value: fields[key],
    onChange: (value) => setFields({ ...fields, [key]: value, ...(key === "way" && { time: "" }) }),
  });
  const { way, time, ...rest } = fields;
  const hasNewTime = time.trim() !== "" && (time !== first.time || way !== first.way);
  const isTask = rest.kind === "task";
  const input: Input<"jobs/plan"> = {
    ...rest,
    skill: isTask ? rest.skill : "",
    // A name that was only the start of the text then follows the text.
    name: rest.name === first.name ? undefined : rest.name,
    id: job?.id,
    ...(hasNewTime && timingOf(way, time)),
  };
  const preview = useQuery("jobs/plan", hasNewTime ? { ...input, message: "…", skill: "", check: "" } : undefined, {
    delayMs: 300,
  });
  const saving = useAction();

  async function save(): Promise<void> {
    const { plan, needsApproval } = await call("jobs/plan", input);
    const body = (
      <>
        <p>This machine has no sandbox, so the check would run with all your rights, each time the job is due.</p>
        <Code text={input.check} />
      </>
    );
    if (
      needsApproval &&
      !(await confirm({ title: "Run it outside a sandbox?", body, verb: "Allow", isDangerous: true }))
    ) {
      return;
    }
    onSaved((await call("jobs/save", { plan })).id);
  }

  const keepsTime = job?.timing.kind === "at" && way === "at";
  const { nextRuns = [], runsADay = 0 } = preview.data ?? {};
  return (
    <Dialog title={job ? "Edit the job" : "New job"} onClose={onClose}>
      <Form onSubmit={() => saving.run(save)}>
        <SelectField
          label="Kind"
          {...bind("kind")}
          options={[
            ["task", "A task, which the model does"],
            ["reminder", "A reminder, sent as it is"],
          ]}
        />
        <TextField label={isTask ? "What to do" : "Text"} kind="lines" {...bind("message")} required={!input.skill} />
        <div class="pair">
          <SelectField
            label="When"
            {...bind("way")}
            options={Object.entries(WAYS).map(([key, { option }]) => [key, option])}
          />
          <TextField
            label={WAYS[way].label}
            kind={WAYS[way].cronDays ? "time" : "code"}
            {...bind("time")}
            required={!keepsTime}
            placeholder={keepsTime ? "Unchanged" : undefined}
            hint={WAYS[way].hint}
          />
        </div>
        <div role="status">
          {preview.error && <Note tone="warning">{preview.error}</Note>}
          {nextRuns.length > 0 && (
            <Note tone={runsADay > MANY_RUNS_A_DAY ? "warning" : "good"}>
              Runs {nextRuns.map(dayAndTime).join("; then ")}.
              {runsADay > MANY_RUNS_A_DAY && ` That is ${runsADay} runs a day, and each asks the model.`}
            </Note>
          )}
        </div>
        <Disclosure summary={<span class="grow">Name, time zone, skill and check</span>}>
          <TextField label="Name" {...bind("name")} placeholder="The start of the text" />
          <TextField label="Time zone" {...bind("zone")} placeholder="Yours" />
          {isTask && <TextField label="Skill" {...bind("skill")} hint="A skill that the task follows" />}
          <TextField
            label="Check"
            kind="code"
            {...bind("check")}
            hint="A command. The job acts only when its output has changed"
          />
        </Disclosure>
        <FormButtons verb={job ? "Save" : "Add the job"} action={saving} onCancel={onClose} />
      </Form>
    </Dialog>
  );
}
