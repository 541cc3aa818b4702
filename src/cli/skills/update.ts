import { basename, join } from "node:path";
import type { Command } from "commander";
import type { InstallRecord, InstallSource } from "../../domain/versions.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { fetchSource } from "../../manage/skills/install/fetch.ts";
import { describeLosses, lossesAt } from "../../manage/skills/install/losses.ts";
import { mergeUpdate, type Merge } from "../../manage/skills/install/merge.ts";
import { recordOf, saveRecord } from "../../manage/skills/install/records.ts";
import {
  readOfferedSkill,
  differences,
  hashesOf,
  listOfferedSkills,
  type SkillFiles,
} from "../../manage/skills/install/skill-files.ts";
import { isUnder, type FetchedSource } from "../../manage/skills/install/source-tree.ts";
import { describeSource } from "../../manage/skills/install/source.ts";
import { readInstalledSkill, workspaceSkillPath, replaceFolder } from "../../manage/skills/install/workspace.ts";
import { entriesOf, inspect } from "../../sandbox/disk.ts";
import { foldName } from "../../skills/library.ts";
import { installedUnder, findInstallRecord } from "../../store/versions.ts";
import { trackedSkillAt } from "../../versions/tracked-items.ts";
import { capture } from "../../versions/tree.ts";
import { rollbackCommand } from "../../versions/undo-command.ts";
import { print, warn } from "../io.ts";
import { changeSkills, type Editor } from "./change.ts";
import { someOf } from "./describe.ts";
import { skillNamed } from "./open.ts";
import { preview } from "./preview.ts";

interface Plan {
  name: string;
  old: InstallRecord;
  next: InstallRecord;
  upstream: SkillFiles;
}

const paths = (list: string[]): string => oneLine(someOf(list));

export function update(command: Command): Promise<void> {
  const force = command.opts().force === true;
  return changeSkills(command, async (editor) => {
    const { config, db, before, scratch, signal, confirm, undoably, forEach } = editor;
    const installed = installedUnder(db, config.paths.workspace).flatMap((place) =>
      inspect(place) ? basename(place) : [],
    );
    const named = command.args.map(
      (typed) => installed.find((name) => foldName(name) === foldName(typed)) ?? skillNamed(before, typed).name,
    );
    const names = named.length > 0 ? [...new Set(named)] : installed;
    if (names.length === 0) {
      return print("No skill was installed with `nanobot skills install`, so there is none to update.");
    }

    const sources = new Map<string, Promise<FetchedSource>>();
    function fetchOnce(source: InstallSource): Promise<FetchedSource> {
      const key = JSON.stringify(source);
      if (!sources.has(key)) warn(`Reading ${describeSource(source)}…`);
      const fetched = sources.get(key) ?? fetchSource(source, scratch, signal);
      sources.set(key, fetched);
      return fetched;
    }

    const plans: Plan[] = [];
    await forEach(
      names.map((name) => ({ name })),
      "update",
      async ({ name }) => {
        const old = installed.includes(name) ? findInstallRecord(db, workspaceSkillPath(config, name)) : undefined;
        if (!old) throw new Error("It did not come by `nanobot skills install`, so its source is not known.");
        const plan = await planUpdate(editor, name, old, await fetchOnce(old.source), force);
        if (plan) plans.push(plan);
      },
    );
    if (plans.length === 0) return;

    await confirm(`Update ${someOf(plans.map(({ name }) => name))}?`);
    await undoably("update", () =>
      forEach(plans, "update", async (plan) => {
        // The folder may have changed while the owner was being asked.
        const place = workspaceSkillPath(config, plan.name);
        const { contents, carried } = await mergeAt(place, plan, force);
        replaceFolder(place, contents, scratch, carried);
        saveRecord(db, place, "update", plan.next);
        print(`Updated ${plan.name}. To undo: ${rollbackCommand(config, db, trackedSkillAt(place))}`);
      }),
    );
  });
}

async function planUpdate(
  editor: Editor,
  name: string,
  old: InstallRecord,
  fetched: FetchedSource,
  force: boolean,
): Promise<Plan | undefined> {
  const offer =
    (await listOfferedSkills({ ...fetched, within: old.folder })).find(({ folder }) => folder === old.folder) ??
    (await listOfferedSkills(fetched)).find((moved) => moved.name === (old.folder.split("/").at(-1) || name));
  if (!offer) throw new Error(`It is no longer in ${describeSource(old.source)}. Your copy stays as it is.`);
  const upstream = await readOfferedSkill(fetched, offer);
  const changed = differences(new Map(old.hashes), hashesOf(upstream));
  const plan = { name, old, upstream, next: recordOf(fetched, offer.folder, upstream) };
  const place = workspaceSkillPath(editor.config, name);
  if (changed.length === 0) {
    const { kept, lost } = await mergeAt(place, plan, true);
    const edited = paths([...kept, ...lost]);
    print(`${name} is up to date${edited && `, with local changes to ${edited}`}.`);
    return undefined;
  }
  const { kept, lost, contents, carried } = await mergeAt(place, plan, force);
  const survivors = [...contents.keys(), ...carried];
  const losses = lossesAt(editor.db, place).filter(
    ({ path }) => lost.some((each) => isUnder(each, path)) || !survivors.some((each) => isUnder(each, path)),
  );
  const more = {
    From: describeSource(old.source, fetched.tree.commit),
    Changes: paths(changed),
    Keeps: kept.length > 0 && `your local changes to ${paths(kept)}`,
    Overwrites: lost.length > 0 && `your local changes to ${paths(lost)}`,
    "Lost for good": describeLosses(losses).join("\n"),
  };
  print(`${preview(editor, { ...offer, name }, upstream, more)}\n`);
  return plan;
}

async function mergeAt(place: string, { old, upstream }: Plan, force: boolean): Promise<Merge & { carried: string[] }> {
  const shipped = [...upstream.keys(), ...old.hashes.map(([path]) => path)];
  const { tree, generated } = capture(place);
  const emptyFolders = tree.flatMap(({ kind, path }) =>
    kind === "folder" && entriesOf(join(place, path)).length === 0 ? path : [],
  );
  // Those, and what tools have made in the folder, such as node_modules or .git, are carried over as they are.
  const carried = [...generated, ...emptyFolders].filter((own) => !shipped.some((path) => isUnder(path, own)));
  const merge = mergeUpdate(new Map(old.hashes), await readInstalledSkill(place, carried), upstream);
  if (merge.lost.length === 0 || force) return { ...merge, carried };
  throw new Error(
    `It would overwrite your local changes to ${paths(merge.lost)}. ` +
      "Add --force to let it: it then shows what `nanobot skills rollback` could not bring back, and asks.",
  );
}
