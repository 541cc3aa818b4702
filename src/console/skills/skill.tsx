// One skill: what it is and how it is used, its editor, its tests and its history.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, type Output } from "../api.ts";
import { compact, fromNow, fullTime } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { go, href, redirect } from "../router.ts";
import { Button, Card, Empty, Facts, Failure, Figures, Loaded, Note } from "../ui/basics.tsx";
import { confirm, toast } from "../ui/dialog.tsx";
import { Editor } from "../ui/editor.tsx";
import { Select } from "../ui/forms.tsx";
import { History } from "../ui/history.tsx";
import { Header, Page, Tabs } from "../ui/layout.tsx";
import { RichText } from "../ui/rich-text.tsx";
import { InstallDialog, requireSuccess, UpdateDialog } from "./install.tsx";
import { Keys } from "./keys.tsx";
import { Findings, StatusBadge } from "./status.tsx";
import { Tests } from "./tests.tsx";

type Skill = Output<"skills/show">;

const TABS = { about: "About", edit: "Edit", tests: "Tests", history: "History" };

interface OneSkillProps {
  name: string;
  tab: string | undefined;
  file: string | undefined;
  onChanged(): void;
}

export function OneSkill({ name, tab: given = "about", file = "SKILL.md", onChanged }: OneSkillProps): VNode {
  const [revision, setRevision] = useState(0);
  const query = useQuery("skills/show", { name }, { revision });
  const tab = given in TABS ? given : "about";
  function changed(): void {
    setRevision((last) => last + 1);
    onChanged();
  }
  const tabs = Object.entries(TABS).map(([id, title]) => ({
    title,
    href: href("skills", "library", name, id),
    isCurrent: id === tab,
  }));
  return (
    <>
      <Header
        title={name}
        level={2}
        back={href("skills")}
        badge={query.data && <StatusBadge status={query.data.status} />}
      />
      <Tabs label="Views of the skill" tabs={tabs} />
      <Page key={tab} label="The skill" isWide={tab === "edit"}>
        <Loaded query={query}>
          {(skill) => (
            <>
              {tab === "about" && <About skill={skill} revision={revision} onChanged={changed} />}
              {tab === "edit" && <Edit skill={skill} file={file} revision={revision} onChanged={changed} />}
              {tab === "tests" && (
                <Tests name={skill.name} hasVersions={skill.source === "workspace"} onChanged={changed} />
              )}
              {tab === "history" &&
                (skill.source === "workspace" ? (
                  <History target={{ kind: "skill", name: skill.name }} onRestored={changed} />
                ) : (
                  <Empty icon="jobs" title="No versions are kept">
                    Only the skills in your workspace have a history. Under Edit, you can copy this one there.
                  </Empty>
                ))}
            </>
          )}
        </Loaded>
      </Page>
    </>
  );
}

interface ViewProps {
  skill: Skill;
  /** Changes whenever the skill does. */
  revision: number;
  onChanged(): void;
}

const BY_MODEL = {
  always: "It is in every prompt",
  "when chosen": "The model loads it when a request fits",
  never: "The model is never told of it",
};

function About({ skill, revision, onChanged }: ViewProps): VNode {
  const { name, status, description, uses, use, installed } = skill;
  const checkup = useQuery("skills/check", { name }, { revision });
  const [isUpdating, setUpdating] = useState(false);
  const action = useAction();
  async function remove(): Promise<void> {
    const { plan, losses } = await call("skills/plan-removal", { name });
    const body =
      losses.length > 0 ? (
        <Note tone="warning">This cannot be undone in full. {losses.map(({ sentence }) => sentence).join(" ")}</Note>
      ) : (
        <p>
          Its history is kept, so <code>nanobot skills rollback</code> can bring it back.
        </p>
      );
    if (!(await confirm({ title: `Remove ${name}?`, body, verb: "Remove", isDangerous: true }))) return;
    requireSuccess(await call("skills/remove", { plan }));
    toast(`Removed ${name}.`);
    redirect("skills");
    onChanged();
  }
  const isOff = status === "disabled";
  const needsKey = skill.requires?.env !== undefined;
  const keys = <Keys skill={name} revision={revision} onChanged={onChanged} />;
  const figures = {
    "Times used": compact(uses?.loads ?? 0),
    "Last used": uses ? fromNow(uses.lastUsedAt) : "never",
    "Failed commands": uses?.commands ? `${uses.failedCommands} of ${uses.commands}` : "–",
    "Tokens in each request": compact(skill.promptTokens),
  };
  return (
    <>
      {description && <p class="lead">{description}</p>}
      <Failure error={checkup.error} />
      <Findings findings={checkup.data?.report.findings ?? []} />
      {needsKey && keys}
      <Card>
        <Figures figures={figures} />
        <Facts
          rows={{
            "By itself": use && BY_MODEL[use.byModel],
            "By you": use?.command && <code>{use.command}</code>,
            Version: [skill.version, skill.author && `by ${skill.author}`].filter(Boolean).join(" "),
            Installed: installed && `${fullTime(installed.at)}, from ${installed.source}`,
            Folder: skill.folder,
          }}
        />
        <div class="row wrap">
          <Button onClick={() => action.run(() => call("skills/enable", { name, enabled: isOff }).then(onChanged))}>
            {isOff ? "Turn on" : "Turn off"}
          </Button>
          {installed && <Button onClick={() => setUpdating(true)}>Look for an update</Button>}
          {skill.source === "workspace" && (
            <Button icon="trash" onClick={() => action.run(remove)}>
              Remove
            </Button>
          )}
        </div>
        <Failure error={action.error} />
      </Card>
      {status !== "invalid" && !needsKey && keys}
      {skill.body && (
        <Card title="Instructions">
          <RichText text={skill.body} />
        </Card>
      )}
      {isUpdating && <UpdateDialog name={name} onClose={() => setUpdating(false)} onDone={onChanged} />}
    </>
  );
}

function Edit({ skill: { name, folder }, file, revision, onChanged }: ViewProps & { file: string }): VNode {
  const files = useQuery("skills/files", { name }, { revision });
  const [isCopying, setCopying] = useState(false);
  const options = [...new Set([...(files.data ?? []), file])].map((path): [string, string] => [path, path]);
  return (
    <>
      {options.length > 1 && (
        <div class="row">
          <Select
            label="File"
            value={file}
            options={options}
            onChange={(path) => go("skills", "library", name, "edit", path)}
          />
        </div>
      )}
      <Editor
        key={`${folder} ${file}`}
        target={{ kind: "skill", name, path: file }}
        label={file}
        onSaved={onChanged}
        whenReadOnly={<Button onClick={() => setCopying(true)}>Copy to the workspace</Button>}
        beside={(unsaved) => (
          <Doctor name={name} revision={revision} unsaved={file === "SKILL.md" ? unsaved : undefined} />
        )}
      />
      {isCopying && <InstallDialog source={folder} onClose={() => setCopying(false)} onDone={onChanged} />}
    </>
  );
}

/** What the text alone shows follows the typing. The rest is checked at each save. */
function Doctor({ name, revision, unsaved }: { name: string; revision: number; unsaved: string | undefined }): VNode {
  const saved = useQuery("skills/check", { name }, { revision });
  const draft = useQuery("skills/check-draft", unsaved === undefined ? undefined : { name, text: unsaved }, {
    delayMs: 300,
  });
  return (
    <section class="stack tight" aria-label="The doctor's findings" aria-live="polite">
      <h3>Doctor</h3>
      <Loaded query={saved}>
        {({ report }) => {
          const findings = draft.data
            ? [...draft.data, ...report.findings.filter(({ step }) => step !== "frontmatter")]
            : report.findings;
          return findings.length > 0 ? (
            <Findings findings={findings} />
          ) : (
            <Note tone="good">Nothing is wrong with its place, its frontmatter or what it needs.</Note>
          );
        }}
      </Loaded>
    </section>
  );
}
