// The library: a list of every skill, of which only the pages in view are fetched, beside one skill.
import type { VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import type { SkillStatus } from "../../domain/skill.ts";
import { counted } from "../../lib/text/format.ts";
import type { CatalogueFilter, CatalogueRow } from "../../manage/skills/catalogue.ts";
import { call } from "../api.ts";
import { capitalised, compact } from "../format.ts";
import { useAction, useQuery } from "../hooks.ts";
import { randomId } from "../random-id.ts";
import { go, href } from "../router.ts";
import { Button, Empty, Loaded, Note } from "../ui/basics.tsx";
import { Dialog, FormButtons } from "../ui/dialog.tsx";
import { Form, SearchBox, Select, TextField } from "../ui/forms.tsx";
import { ListRow, Split } from "../ui/layout.tsx";
import { LongList } from "../ui/long-list.tsx";
import { OneSkill } from "./skill.tsx";
import { STATUS_TONES, StatusBadge } from "./status.tsx";

const PAGE = 100;

const STATUSES: [string, string][] = [
  ["", "Any status"],
  ...Object.keys(STATUS_TONES).map((status): [string, string] => [status, capitalised(status)]),
];
const ORDERS: [CatalogueFilter["order"], string][] = [
  ["priority", "Yours first"],
  ["loads", "Most used"],
  ["promptTokens", "Most tokens"],
];

export function Library({ path: [name, tab, file] }: { path: string[] }): VNode {
  const [reading, setReading] = useState(() => randomId(8));
  const [isCreating, setCreating] = useState(false);
  const changed = (): void => setReading(randomId(8));
  useEffect(() => {
    // Skills are also edited on the disk, in another window.
    addEventListener("focus", changed);
    return () => removeEventListener("focus", changed);
  }, []);
  const create = (
    <Button icon="plus" onClick={() => setCreating(true)}>
      New skill
    </Button>
  );
  return (
    <>
      <Split list={<SkillList current={name} reading={reading} create={create} />} showing={name ? "detail" : "list"}>
        {name ? (
          <OneSkill key={name} name={name} tab={tab} file={file} onChanged={changed} />
        ) : (
          <Empty
            icon="skills"
            title="A skill teaches the bot one thing"
            action={
              <a class="button" href={href("skills", "try")}>
                See why a skill did not fire
              </a>
            }
          >
            Choose one to read, edit and test it, or to go back to an earlier version.
          </Empty>
        )}
      </Split>
      {isCreating && <NewSkill onClose={() => setCreating(false)} onCreated={changed} />}
    </>
  );
}

function SkillList({
  current,
  reading,
  create,
}: {
  current: string | undefined;
  reading: string;
  create: VNode;
}): VNode {
  const [filter, setFilter] = useState<CatalogueFilter>({ words: "", order: "priority" });
  const first = useQuery("skills/list", { ...filter, reading, offset: 0, limit: PAGE });
  const { rowAt, onRange } = useLaterPages(filter, reading, first.data?.rows);

  function draw(index: number): VNode {
    const row = rowAt(index);
    if (!row) return <span class="hint">Loading…</span>;
    const { name, status, reasons, description, source, loads, promptTokens } = row;
    return (
      <ListRow
        href={href("skills", "library", name)}
        isCurrent={name === current && status !== "shadowed"}
        title={name}
        aside={status !== "ready" && <StatusBadge status={status} />}
        lines={[
          capitalised(reasons[0] ?? description),
          [source, loads > 0 ? `used ${counted(loads, "time")}` : "not used yet", counted(promptTokens, "token")].join(
            " · ",
          ),
        ]}
      />
    );
  }
  return (
    <>
      <div class="toolbar">
        <SearchBox
          label="Filter the skills"
          placeholder="Filter"
          value={filter.words}
          onChange={(words) => setFilter({ ...filter, words })}
        />
        {create}
      </div>
      <div class="toolbar even">
        <Select
          label="Status"
          value={filter.status ?? ""}
          options={STATUSES}
          onChange={(status) => setFilter({ ...filter, status: (status as SkillStatus) || undefined })}
        />
        <Select
          label="Order"
          value={filter.order}
          options={ORDERS}
          onChange={(order) => setFilter({ ...filter, order: order as CatalogueFilter["order"] })}
        />
      </div>
      <Loaded query={first}>
        {({ found, total, promptTokens, warnings }) => (
          <>
            {warnings.length > 0 && (
              <div class="toolbar">
                <Note>{warnings.join(" ")}</Note>
              </div>
            )}
            {found === 0 && (
              <p class="hint">
                No skill fits. You can <a href={href("skills", "find")}>look in the registries</a>.
              </p>
            )}
            <LongList label="Skills" count={found} rowHeight={5} draw={draw} onRange={onRange} reset={filter} />
            <small class="list-foot" role="status">
              {found < total && `${found} of `}
              {counted(total, "skill")} · {compact(promptTokens)} tokens in each request
            </small>
          </>
        )}
      </Loaded>
    </>
  );
}

interface Pages {
  rowAt(index: number): CatalogueRow | undefined;
  onRange(first: number, last: number): void;
}

/** Fetches the pages after the first as they come into view, and again whenever the first is new. */
function useLaterPages(filter: CatalogueFilter, reading: string, firstPage: CatalogueRow[] | undefined): Pages {
  const [pages, setPages] = useState(new Map<number, CatalogueRow[]>());
  const asked = useRef(new Set<number>());
  useEffect(() => setPages(new Map()), [filter]);
  const onRange = useCallback(
    (first: number, last: number) => {
      const round = asked.current;
      for (let page = Math.max(1, Math.floor(first / PAGE)); page <= last / PAGE; page++) {
        if (round.has(page)) continue;
        round.add(page);
        call("skills/list", { ...filter, reading, offset: page * PAGE, limit: PAGE }).then(
          ({ rows }) => round === asked.current && setPages((held) => new Map(held).set(page, rows)),
          () => round.delete(page),
        );
      }
    },
    [firstPage],
  );
  const lastFirst = useRef(firstPage);
  if (lastFirst.current !== firstPage) [lastFirst.current, asked.current] = [firstPage, new Set()];
  return {
    onRange,
    rowAt: (index) => (index < PAGE ? firstPage : pages.get(Math.floor(index / PAGE)))?.[index % PAGE],
  };
}

function NewSkill({ onClose, onCreated }: { onClose(): void; onCreated(): void }): VNode {
  const [name, setName] = useState("");
  const [description, setDescription] = useState("");
  const creating = useAction();
  async function create(): Promise<void> {
    await call("skills/create", { name: name.trim(), description });
    onClose();
    onCreated();
    go("skills", "library", name.trim(), "edit");
  }
  return (
    <Dialog title="New skill" onClose={onClose}>
      <Form onSubmit={() => creating.run(create)}>
        <TextField
          label="Name"
          kind="code"
          value={name}
          onChange={setName}
          required
          hint="Lower-case letters, digits and hyphens, such as tide-times"
        />
        <TextField
          label="Description"
          kind="lines"
          value={description}
          onChange={setDescription}
          hint="What it does, and when to use it. The model chooses a skill by this alone"
        />
        <FormButtons verb="Create" action={creating} onCancel={onClose} />
      </Form>
    </Dialog>
  );
}
