// The preview that comes before an install or an update. Exactly what it shows is what gets installed.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { counted, formatSize, someOf } from "../../lib/text/format.ts";
import type { SkillFailure } from "../../manage/skills/changing.ts";
import type { Loss } from "../../manage/skills/install/losses.ts";
import type { SkillPreview } from "../../manage/skills/install/preview.ts";
import { call } from "../api.ts";
import { useAction, useQuery, type Query } from "../hooks.ts";
import { go } from "../router.ts";
import { Button, Facts, Failure, Loaded, Note, Waiting } from "../ui/basics.tsx";
import { Code } from "../ui/code.tsx";
import { Dialog, toast } from "../ui/dialog.tsx";
import { Checkbox } from "../ui/forms.tsx";
import { Findings } from "./status.tsx";

const MAX_RISKS = 50;

export function requireSuccess({ failures }: { failures: SkillFailure[] }): void {
  if (failures.length > 0) throw new Error(failures.map(({ name, message }) => `${name}: ${message}`).join(" "));
}

interface DialogCallbacks {
  onClose(): void;
  onDone?(): void;
}

export function InstallDialog({ source, onClose, onDone }: DialogCallbacks & { source: string }): VNode {
  const [ticked, setTicked] = useState<string[]>([]);
  const [skills, setSkills] = useState<string[]>();
  // What a skill would replace is a part of its preview, so that needs no question of its own.
  const query = useQuery("install/plan", { source, skills, force: true });
  const { preview, choices } = query.data ?? {};
  async function install(): Promise<void> {
    const result = await call("install/apply", { plan: preview?.plan ?? "" });
    onDone?.();
    requireSuccess(result);
    const names = result.skills.map(({ name }) => name);
    toast(`Installed ${someOf(names)}.`);
    onClose();
    if (!onDone) go("skills", "library", names[0] ?? "");
  }
  const replaces = preview?.skills.some((skill) => skill.replaces);
  return (
    <PreviewDialog
      title="Install a skill"
      query={query}
      onClose={onClose}
      verb={replaces ? "Replace" : "Install"}
      onAgree={preview?.skills.length ? install : undefined}
    >
      {choices && (
        <fieldset class="stack tight">
          <legend>This source has several skills. Which do you want?</legend>
          {choices.map(({ name, folder, description }) => (
            <Checkbox
              key={folder}
              isOn={ticked.includes(folder)}
              onChange={(isOn) => setTicked(isOn ? [...ticked, folder] : ticked.filter((each) => each !== folder))}
            >
              <strong>{name}</strong> <span class="muted">{description}</span>
            </Checkbox>
          ))}
          <div class="row">
            <Button kind="primary" disabled={ticked.length === 0} onClick={() => setSkills(ticked)}>
              Preview
            </Button>
          </div>
        </fieldset>
      )}
      {preview?.skills.map((skill) => (
        <Preview
          key={skill.name}
          skill={skill}
          losses={skill.replaces?.losses}
          rows={{ From: preview.from, "Takes the place of": skill.sameNameAt }}
        >
          {skill.replaces && (
            <Note tone="warning">You have a skill of this name. It is replaced, and stays in the history.</Note>
          )}
        </Preview>
      ))}
      <Failures failures={preview?.failures} />
    </PreviewDialog>
  );
}

export function UpdateDialog({ name, onClose, onDone }: DialogCallbacks & { name: string }): VNode {
  const query = useQuery("install/plan-update", { name, force: true });
  const [skill] = query.data?.skills ?? [];
  async function update(): Promise<void> {
    requireSuccess(await call("install/update", { plan: query.data?.plan ?? "" }));
    toast(`Updated ${name}.`);
    onDone?.();
    onClose();
  }
  return (
    <PreviewDialog
      title={`Update ${name}`}
      query={query}
      onClose={onClose}
      verb="Update"
      onAgree={skill?.status === "outdated" ? update : undefined}
    >
      {skill?.status === "up to date" && (
        <Note tone={skill.suspicion ? "warning" : "good"}>It is up to date. {skill.suspicion}</Note>
      )}
      {skill?.status === "outdated" && (
        <Preview
          skill={skill}
          losses={skill.losses}
          rows={{ From: skill.from, Changes: someOf(skill.changes), "Keeps your changes to": someOf(skill.keeps) }}
        >
          {skill.overwrites.length > 0 && (
            <Note tone="warning">
              It overwrites your own changes to {someOf(skill.overwrites)}. They stay in the history.
            </Note>
          )}
        </Preview>
      )}
      <Failures failures={query.data?.failures} />
    </PreviewDialog>
  );
}

interface PreviewDialogProps {
  title: string;
  query: Query<unknown>;
  verb: string;
  /** Absent while there is nothing to agree to. */
  onAgree: (() => Promise<void>) | undefined;
  onClose(): void;
  children: ComponentChildren;
}

function PreviewDialog({ title, query, verb, onAgree, onClose, children }: PreviewDialogProps): VNode {
  const agreeing = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      {query.isLoading ? (
        <Waiting>Reading the source. Nothing is changed yet.</Waiting>
      ) : (
        <Loaded query={query}>{() => children}</Loaded>
      )}
      <Failure error={agreeing.error} />
      <div class="row end">
        <Button onClick={onClose}>{onAgree ? "Cancel" : "Close"}</Button>
        {onAgree && (
          <Button kind="primary" isBusy={agreeing.isBusy} onClick={() => agreeing.run(onAgree)}>
            {verb}
          </Button>
        )}
      </div>
    </Dialog>
  );
}

function Failures({ failures = [] }: { failures: SkillFailure[] | undefined }): VNode {
  return (
    <>
      {failures.map(({ name, message }) => (
        <Failure key={name} error={`${name}: ${message}`} />
      ))}
    </>
  );
}

interface PreviewProps {
  skill: SkillPreview;
  losses: Loss[] | undefined;
  rows: Record<string, string | undefined>;
  children: ComponentChildren;
}

function Preview({ skill, losses = [], rows, children }: PreviewProps): VNode {
  const { name, version, description, requires = {}, listing, risks } = skill;
  return (
    <section class="stack tight">
      <h3>
        {name} {version}
      </h3>
      <p>{description}</p>
      <Facts
        rows={{
          ...rows,
          Files: `${counted(skill.fileCount, "file")}, ${formatSize(skill.totalBytes)}`,
          Scripts: someOf(skill.scripts),
          Needs:
            someOf([...Object.values<string[]>({ ...requires }).flat(), ...(skill.allowedTools ?? [])]) ||
            "Nothing that it declares",
          "Not ready": skill.unmet.join("; "),
          "Is given": skill.grantedVariables.join(", "),
          "Always on": skill.alwaysOn && "Its instructions go into every prompt",
          "Turned off": skill.disabled && "Until you turn it on",
          Audits: listing?.audit,
        }}
      />
      {children}
      {listing?.suspicion && <Note tone="error">{listing.suspicion}</Note>}
      {losses.length > 0 && <Note tone="error">Lost for good: {losses.map(({ sentence }) => sentence).join(" ")}</Note>}
      <Findings findings={skill.scriptFaults.slice(0, MAX_RISKS)} />
      {risks.length > 0 && (
        <>
          <Note tone="error">
            It downloads or decodes something and runs it, which is how malware in skills works. Go on only if you trust
            what is below.
          </Note>
          <Code
            text={risks
              .slice(0, MAX_RISKS)
              .map(({ path, line, text }) => `${path}:${line}: ${text}`)
              .join("\n")}
          />
        </>
      )}
    </section>
  );
}
