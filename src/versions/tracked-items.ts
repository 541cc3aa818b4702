// Which skills and files have versions, and how to find one by the name that a user types.
import { basename, dirname, join, relative } from "node:path";
import type { Config } from "../config/config.ts";
import { isWithin } from "../config/paths.ts";
import { MEMORY_FILES, PERSONA_FILES, workspacePath } from "../config/workspace-files.ts";
import { NotFoundError, UsageError } from "../lib/errors.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { skillRoots, type FoundSkill } from "../skills/discover.ts";
import { foldName } from "../skills/names.ts";
import type { Database } from "../store/database.ts";
import { skillsWithHistory, latestVersion, type TrackedItem } from "../store/versions.ts";
import { isBehindLink } from "./tree.ts";

export function trackedFiles({ paths }: Config): TrackedItem[] {
  return [...PERSONA_FILES, ...MEMORY_FILES].map((name) => ({
    path: join(paths.workspace, name),
    kind: "file",
    name: basename(name),
    stamp: "",
  }));
}

/** The item for a skill's folder that is not in the list of skills, because it is new or gone. */
export function trackedSkillAt(path: string): TrackedItem {
  return { path, kind: "skill", name: basename(path), stamp: "" };
}

/** Where an item is on the disk. A file has one history, in whatever letter case its name is saved. */
export function diskPathOf({ path, kind, name }: TrackedItem): string {
  return kind === "file" && !isBehindLink(path) ? workspacePath(dirname(path), name) : path;
}

export function workspaceRoots(config: Config): string[] {
  return skillRoots(config, "private").flatMap(({ path, source }) => (source === "workspace" ? [path] : []));
}

/**
 * The workspace's own skills, by path. For a linked skill, both the link and its target, if that is in the workspace.
 */
export function trackedSkills({ paths }: Config, skills: FoundSkill[]): Map<string, TrackedItem> {
  const items = new Map<string, TrackedItem>();
  const add = (path: string, { name: listed, folderName: name = listed, stamp }: FoundSkill): void => {
    if (!items.has(path)) items.set(path, { path, kind: "skill", name, stamp });
  };
  const linked: [path: string, FoundSkill][] = [];
  for (const skill of skills) {
    if (skill.source !== "workspace") continue;
    if (skill.path === skill.file && !skill.fault) add(skill.folder, skill);
    else linked.push([skill.fault ? skill.path : dirname(skill.path), skill], [skill.folder, skill]);
  }
  for (const [path, skill] of linked) {
    if (isWithin(dirname(path), paths.workspace) && !isBehindLink(path)) add(path, skill);
  }
  return items;
}

const fileNameFor = (typed: string): string => `${basename(typed).toLowerCase().replace(/\.md$/, "")}.md`;

/** In any letter case, and with or without `.md`. */
export function trackedFileNamed(config: Config, typed: string): TrackedItem | undefined {
  return trackedFiles(config).find(({ name }) => name.toLowerCase() === fileNameFor(typed));
}

export function findTrackedFile(config: Config, typed: string): TrackedItem {
  const file = trackedFileNamed(config, typed);
  if (file) return file;
  const names = trackedFiles(config).map(({ name }) => name);
  const hint = didYouMean(fileNameFor(typed), names);
  throw new UsageError(
    `Versions are kept of ${names.join(", ")}, and not of ${typed}.${hint} ` +
      "For a skill, use `nanobot skills history` or `nanobot skills rollback`.",
  );
}

/**
 * The skill with this name, or with this path in the workspace. Of several with one name, an existing folder comes
 * before a link or a removed skill, and then the order of the roots decides. `aliased` is tried when nothing matches:
 * it is the folder name of the skill whose frontmatter has the typed name.
 */
export function findTrackedSkill(db: Database, typed: string, config: Config, aliased = typed): TrackedItem {
  const { workspace } = config.paths;
  const kept = skillsWithHistory(db, workspace);
  const roots = workspaceRoots(config);
  const wanted = foldName(typed.replace(/\/+$/, ""));
  const ranked = kept
    .filter(({ name, path }) => foldName(typed.includes("/") ? relative(workspace, path) : name) === wanted)
    .map((item) => {
      const latest = latestVersion(db, item.path);
      return {
        item,
        exact: Number(item.name === typed),
        there: Number(latest?.tree[0]?.kind === "folder"),
        root: roots.findIndex((root) => isWithin(item.path, root)),
        id: latest?.id ?? 0,
      };
    })
    .toSorted((a, b) => b.exact - a.exact || b.there - a.there || a.root - b.root || b.id - a.id);
  if (ranked[0]) return ranked[0].item;
  if (aliased !== typed) return findTrackedSkill(db, aliased, config);
  const names = kept.map(({ name }) => name);
  const hint = didYouMean(typed, names);
  throw new NotFoundError(`No versions of ${typed} are kept.${hint || " Only skills in the workspace have them."}`);
}
