// Updates installed skills from their sources, and keeps the local changes that the new version does not touch.
import { basename, dirname, join } from "node:path";
import type { Assistant } from "../../../assistant/assistant.ts";
import type { InstallSource, InstallRecord } from "../../../domain/versions.ts";
import { changedMeanwhile, NotFoundError, ConflictError } from "../../../lib/errors.ts";
import { oneLine } from "../../../lib/text/clip.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { someOf } from "../../../lib/text/format.ts";
import { inspect, entriesOf } from "../../../sandbox/disk.ts";
import { foldName } from "../../../skills/names.ts";
import type { Database } from "../../../store/database.ts";
import { installedUnder, findInstallRecord } from "../../../store/versions.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";
import { capture } from "../../../versions/tree.ts";
import { rollbackCommand } from "../../../versions/undo-command.ts";
import { withSkillsLock, forEachSkill, changeSkills, type SkillFailure } from "../changing.ts";
import { skillNamed, currentSkills, type OperationOptions } from "../operation.ts";
import { parseClawHubName } from "../registries/names.ts";
import { MalwareError } from "../registries/registry.ts";
import { fetchSource } from "./fetch.ts";
import { lossesAt, type Loss } from "./losses.ts";
import { previewSkill, requireUnflagged, type SkillPreview } from "./preview.ts";
import { saveInstallRecord, payloadOf, incomingSkill, type IncomingSkill } from "./records.ts";
import {
  readOfferedSkill,
  listOfferedSkills,
  differences,
  hashesOf,
  type OfferedSkill,
  type SkillFiles,
} from "./skill-files.ts";
import { isUnder, type FetchedSource } from "./source-tree.ts";
import { describeSource } from "./source.ts";
import { workspaceSkillPath, replaceFolder, readInstalledSkill } from "./workspace.ts";

export interface UpdateRequest {
  /** Every installed skill when this is empty. */
  names: string[];
  /** Overwrite local changes to files that the source has changed too. */
  force?: boolean;
  /** Take a release that its registry has flagged as suspicious. */
  allowSuspicious?: boolean;
}

export interface UpToDateSkill {
  status: "up to date";
  name: string;
  localChanges: string[];
  /** Present when its registry has flagged it. */
  suspicion?: string;
}

export interface PlannedUpdate extends SkillPreview {
  status: "outdated";
  from: string;
  /** The files that the source has added, changed or removed. */
  changes: string[];
  /** The locally changed files that stay, and those that do not. */
  keeps: string[];
  overwrites: string[];
  losses: Loss[];
  /** Identifies the installed release that the plan starts from. */
  base: string;
}

export interface UpdatePlan {
  skills: (UpToDateSkill | PlannedUpdate)[];
  failures: SkillFailure[];
  /** As in `InstallPlan`: the previewed files, not for display. */
  payload: Map<string, IncomingSkill>;
}

export interface UpdateResult {
  skills: { name: string; undo: string }[];
  failures: SkillFailure[];
}

export async function planUpdate(
  assistant: Assistant,
  request: UpdateRequest,
  options: OperationOptions = {},
): Promise<UpdatePlan> {
  const { config, db } = assistant;
  const library = await currentSkills(assistant, options);
  const installed = installedUnder(db, config.paths.workspace).flatMap((path) => (inspect(path) ? basename(path) : []));
  const named = request.names.map(
    (typed) =>
      installed.find((name) => foldName(name) === foldName(typed)) ??
      basename(dirname(skillNamed(library, typed).path)),
  );
  const wanted = (named.length > 0 ? [...new Set(named)] : installed).map((name) => ({ name }));

  return withSkillsLock(config, options, async (scratch) => {
    const { signal = new AbortController().signal } = options;
    const sources = new Map<string, Promise<FetchedSource>>();
    function fetchOnce(source: InstallSource): Promise<FetchedSource> {
      const key = JSON.stringify(source);
      if (!sources.has(key)) options.onStatus?.(`Reading ${describeSource(source)}…`);
      const fetched = sources.get(key) ?? fetchSource(source, { config, scratch, signal });
      sources.set(key, fetched);
      return fetched;
    }

    const payload = new Map<string, IncomingSkill>();
    const planned = await forEachSkill(wanted, options, async ({ name }) => {
      const old = installed.includes(name) ? findInstallRecord(db, workspaceSkillPath(config, name)) : undefined;
      if (!old) throw new NotFoundError("It did not come by `nanobot skills install`, so its source is not known.");
      const fetched = await fetchOnce(old.source).catch((error: unknown) => {
        if (!(error instanceof MalwareError)) throw error;
        throw new MalwareError(`${error.message} Your copy is still in use. Remove it: nanobot skills remove ${name}`);
      });
      requireSamePublisher(old.source, fetched);
      const offer = await findInSource(fetched, name, old);
      const incoming = incomingSkill(fetched, offer.folder, await readOfferedSkill(fetched, offer));
      const skill = await compareWithSource(assistant, { ...offer, name }, old, incoming, fetched, request);
      if (skill.status === "outdated") payload.set(name, incoming);
      return skill;
    });
    options.signal?.throwIfAborted();
    return { ...planned, payload };
  });
}

/**
 * Local changes that were made since the plan are kept where they can be. Where the update would now overwrite or lose
 * something that the plan did not list, the skill stays as it is, and is listed among the failures.
 */
export function applyUpdate(
  assistant: Assistant,
  plan: UpdatePlan,
  options: OperationOptions = {},
): Promise<UpdateResult> {
  const { config, db } = assistant;
  const outdated = plan.skills.filter((skill) => skill.status === "outdated");
  return changeSkills(assistant, "update", options, (scratch) =>
    forEachSkill(outdated, options, async ({ name, base, overwrites, losses }) => {
      const path = workspaceSkillPath(config, name);
      const old = findInstallRecord(db, path);
      if (!old || releaseOf(old) !== base) throw changedMeanwhile(path);
      const { files, record } = payloadOf(plan, name);
      const merge = await mergeWithLocal(path, old, files);
      const isAsPlanned =
        merge.lost.every((file) => overwrites.includes(file)) &&
        lossesOf(db, path, merge).every((loss) => losses.some((planned) => planned.path === loss.path));
      if (!isAsPlanned) throw changedMeanwhile(path);
      replaceFolder(path, merge.contents, scratch, merge.carried);
      saveInstallRecord(db, path, "update", record);
      return { name, undo: rollbackCommand(config, db, trackedSkillAt(path)) };
    }),
  );
}

const releaseOf = ({ source, hashes }: InstallRecord): string => fingerprint(JSON.stringify([source, hashes]));

/** The owner trusted one publisher, and that does not pass to whoever takes the skill over. */
function requireSamePublisher(old: InstallSource, { source, listing }: FetchedSource): void {
  const trusted = old.kind === "clawhub" ? parseClawHubName(old.location)?.owner : undefined;
  if (!trusted || trusted === listing?.publisher) return;
  throw new ConflictError(
    `It has passed from ${trusted} to another publisher. If you trust them, install ${source.location} with --force.`,
  );
}

/** Looks where its registry says or in its old folder, and then by name in case it has moved. */
async function findInSource(fetched: FetchedSource, name: string, old: InstallRecord): Promise<OfferedSkill> {
  const within = fetched.listing ? fetched.within : old.folder;
  const offer =
    (await listOfferedSkills({ ...fetched, within })).find(({ folder }) => folder === within) ??
    (await listOfferedSkills(fetched)).find((moved) => [name, basename(old.folder)].includes(moved.name));
  if (!offer) throw new NotFoundError(`It is no longer in ${describeSource(old.source)}. Your copy stays as it is.`);
  return offer;
}

async function compareWithSource(
  assistant: Assistant,
  offer: OfferedSkill,
  old: InstallRecord,
  { files, record }: IncomingSkill,
  { listing }: FetchedSource,
  { force, allowSuspicious }: UpdateRequest,
): Promise<UpToDateSkill | PlannedUpdate> {
  const path = workspaceSkillPath(assistant.config, offer.name);
  const changes = differences(new Map(old.hashes), new Map(record.hashes));
  const merge = await mergeWithLocal(path, old, files);
  if (changes.length === 0) {
    const localChanges = [...merge.kept, ...merge.lost];
    return { status: "up to date", name: offer.name, localChanges, suspicion: listing?.suspicion };
  }
  requireUnflagged(listing, allowSuspicious);
  if (merge.lost.length > 0 && !force) {
    throw new ConflictError(
      `It would overwrite your local changes to ${oneLine(someOf(merge.lost))}. ` +
        "Add --force to let it: it then shows what `nanobot skills rollback` could not bring back, and asks.",
    );
  }
  return {
    status: "outdated",
    ...previewSkill(assistant, offer, files, listing),
    from: describeSource(record.source, record.commit),
    changes,
    keeps: merge.kept,
    overwrites: merge.lost,
    losses: lossesOf(assistant.db, path, merge),
    base: releaseOf(old),
  };
}

interface FolderMerge extends Merge {
  /** Paths that are copied over as they are: empty folders, and what tools have made, such as node_modules or .git. */
  carried: string[];
}

async function mergeWithLocal(skillPath: string, old: InstallRecord, upstream: SkillFiles): Promise<FolderMerge> {
  const shipped = [...upstream.keys(), ...old.hashes.map(([path]) => path)];
  const { tree, generated } = capture(skillPath);
  const emptyFolders = tree.flatMap(({ kind, path }) =>
    kind === "folder" && entriesOf(join(skillPath, path)).length === 0 ? path : [],
  );
  const carried = [...generated, ...emptyFolders].filter((own) => !shipped.some((path) => isUnder(path, own)));
  return { ...mergeUpdate(new Map(old.hashes), await readInstalledSkill(skillPath, carried), upstream), carried };
}

/** What no version holds, and the merge overwrites or drops. */
function lossesOf(db: Database, skillPath: string, { contents, carried, lost }: FolderMerge): Loss[] {
  const survivors = [...contents.keys(), ...carried];
  return lossesAt(db, skillPath).filter(
    ({ path }) => lost.some((each) => isUnder(each, path)) || !survivors.some((each) => isUnder(each, path)),
  );
}

export interface Merge {
  /** The new version, with the local changes that it does not touch. */
  contents: SkillFiles;
  kept: string[];
  /** Local changes that `contents` does not have. */
  lost: string[];
}

/** Brings a new version and the local changes together, file by file. `base` is what was installed. */
export function mergeUpdate(base: Map<string, string>, local: SkillFiles, upstream: SkillFiles): Merge {
  const [mine, theirs] = [hashesOf(local), hashesOf(upstream)];
  const merge: Merge = { contents: new Map(upstream), kept: [], lost: [] };
  for (const path of differences(base, mine)) {
    if (mine.get(path) === theirs.get(path)) continue;
    const item = local.get(path);
    // A local link is not recreated: the agent may have made it, and a new link would be trusted as the owner's.
    if (base.get(path) !== theirs.get(path) || (item && "link" in item)) {
      merge.lost.push(path);
      continue;
    }
    merge.kept.push(path);
    if (item) merge.contents.set(path, item);
    else merge.contents.delete(path);
  }
  return merge;
}
