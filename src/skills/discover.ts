// Finds skills on the disk: which folders are searched, which links may be followed, and the walk itself.
import { lstatSync, readdirSync, realpathSync, statSync, type Dirent, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { configuredPath, type Config } from "../config/config.ts";
import { isWithin } from "../config/paths.ts";
import type { SkillSource, Skill } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { describeError, isMissing } from "../lib/errors.ts";
import { PACKAGE_ROOT } from "../lib/package-root.ts";
import { follow as traceLinks, isWithinAny, type Link } from "../sandbox/disk.ts";
import { commandRanBetween, foldersWritableAt } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import { isTrusted, trust } from "../store/trusted-links.ts";

export interface SkillRoot {
  path: string;
  source: SkillSource;
}

/** Where other agents keep their skills. */
const SHARED_FOLDERS = [".nano-agent/skills", ".agents/skills", ".claude/skills"];

/** The folders that are searched for skills, the highest priority first. */
export function skillRoots(config: Config, audience: Audience): SkillRoot[] {
  const { workspace, project, home } = config.paths;
  const under = (base: string | undefined, source: SkillSource): SkillRoot[] =>
    base ? SHARED_FOLDERS.map((folder) => ({ path: join(base, folder), source })) : [];
  const roots: SkillRoot[] = [
    { path: join(workspace, "skills"), source: "workspace" },
    ...under(workspace, "workspace"),
    ...under(project, "project"),
    ...under(home, "home"),
    ...config.skills.extraDirs.map((folder): SkillRoot => ({ path: configuredPath(config, folder), source: "extra" })),
    { path: join(PACKAGE_ROOT, "builtin-skills"), source: "builtin" },
  ];
  return roots
    .filter(({ path }, index) => roots.findIndex((root) => root.path === path) === index)
    .filter(({ source }) => audience === "private" || source === "workspace" || source === "builtin");
}

/** Returns where a path really leads, or throws the reason why it may not be followed. */
export type FollowLink = (path: string) => string;

/**
 * The agent can read a skill's folder, so it must not be able to gain access to a folder by linking it in as a skill.
 * It can make a link only with a shell command, and a link's change time (ctime) cannot be forged. So a link that
 * changed while any of its processes was running, in a folder that they can write, counts as the agent's, and is not followed.
 */
export function linkFollower(config: Config, db: Database): FollowLink {
  const roots = skillRoots(config, "private").flatMap(({ path, source }) => (source === "workspace" ? [path] : []));

  function isMadeByUser({ path, target }: Link): boolean {
    const changedAt = lstatSync(path).ctimeMs;
    if (!isWithin(path, config.paths.workspace)) {
      return !commandRanBetween(db, changedAt, changedAt) || !isWithinAny(path, foldersWritableAt(db, changedAt));
    }
    // In the workspace, a command could also have moved a folder with an old link in it into place. So a link is
    // trusted only if no command has run since it was made. Skills are searched before every turn, so the user's own
    // links are seen in time, and that trust is stored.
    const link = JSON.stringify([path, target, changedAt]);
    if (isTrusted(db, link)) return true;
    if (commandRanBetween(db, changedAt, Date.now())) return false;
    trust(db, link);
    return true;
  }

  return (path) => {
    const real = realpathSync.native(path);
    if (real === path || roots.some((root) => isWithin(real, root))) return real;
    const way = traceLinks(path, []);
    if (way?.real === real && way.links.every(isMadeByUser)) return real;
    throw new Error(
      "it is a link that the agent may have made, and is not followed. If it is yours, make it again while no command runs (/stop ends them)",
    );
  };
}

/** A SKILL.md that was found. With `fault`, a file or folder that seems to be meant as a skill and is not one. */
export interface FoundSkill extends Pick<
  Skill,
  "name" | "folderName" | "path" | "folder" | "file" | "root" | "source" | "stamp" | "changedAt"
> {
  fault?: string;
}

export interface Discovery {
  found: FoundSkill[];
  /**
   * The folders that were listed. Only a change to one of them, or to a SKILL.md, can change what is found. Undefined if
   * the walk met a link or an error, since the cause of a change can then lie anywhere.
   */
  folders: string[] | undefined;
  warnings: string[];
}

/** Deep enough for a cloned repository: `repo/plugins/name/skills/category/skill`. */
const MAX_DEPTH = 6;
/** How many folders without a skill are searched in each root. */
const MAX_OTHER_FOLDERS = 5000;

const SKIPPED = /^(node_modules$|__pycache__$|__MACOSX$|\.(?!(claude|agents|nano-agent|curated|system|experimental)$))/;
const NOT_A_SKILL = /^(readme|license|changelog|contributing|agents|claude|security|index)\b/i;

/**
 * Walks one root. This runs before every turn, so a skill in the usual layout costs only one `lstat`. A skill that is
 * unchanged since `earlier` is returned as the same object, so that callers can compare by identity.
 */
export function discover(root: SkillRoot, follow: FollowLink, earlier: FoundSkill[] = []): Discovery {
  const found: FoundSkill[] = [];
  const warnings = new Set<string>();
  const searched = new Set<string>();
  let isPlain = true;

  function record(skill: FoundSkill): void {
    const before = earlier[found.length];
    const same = before?.stamp === skill.stamp && before.path === skill.path && before.folder === skill.folder;
    found.push(same ? before : skill);
  }

  function add(name: string, path: string, folder: string, file: string, stats: Stats): void {
    const stamp = `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
    record({ name, path, folder, file, root: root.path, source: root.source, stamp, changedAt: stats.ctimeMs });
  }

  function reject(name: string, path: string, fault: string): void {
    record({ name, path, folder: path, file: path, root: root.path, source: root.source, stamp: fault, fault });
  }

  function addIfPresent(name: string, shown: string, folder: string, fileName: string): boolean {
    const file = `${folder}/${fileName}`;
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (!stats) return false;
    if (stats.isSymbolicLink()) isPlain = false;
    const real = stats.isSymbolicLink() ? follow(file) : file;
    if (real !== file && !(dirname(real) === folder ? /^[^.].*\.md$/i : /^skill\.md$/i).test(basename(real))) {
      throw new Error(`its ${fileName} is a link to a file that is no skill. Put the file itself there`);
    }
    add(name, shown === folder ? file : `${shown}/${fileName}`, folder, real, real === file ? stats : statSync(real));
    return true;
  }

  function search(name: string, shown: string, folder: string, depth: number): void {
    // A SKILL.md that was put straight into a root must not hide the skills beside it.
    const maySkill = depth > 0 || root.source === "extra";
    if (maySkill && addIfPresent(name, shown, folder, "SKILL.md")) return;
    if (searched.has(folder)) return;
    if (searched.size >= MAX_OTHER_FOLDERS) {
      warnings.add(`${root.path} has over ${MAX_OTHER_FOLDERS} folders without a skill, so some were not searched.`);
      return;
    }
    searched.add(folder);

    const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => !SKIPPED.test(entry.name));
    const otherCase = entries.find((entry) => entry.name.length === 8 && entry.name.toLowerCase() === "skill.md");
    if (maySkill && otherCase && addIfPresent(name, shown, folder, otherCase.name)) return;

    const before = found.length;
    for (const entry of depth < MAX_DEPTH ? entries : []) enter(entry, shown, folder, depth + 1);
    if (depth === 1 && found.length === before) reject(name, shown, whyNoSkill(entries));
  }

  function enter(entry: Dirent, parentShown: string, parent: string, depth: number): void {
    const path = `${parent}/${entry.name}`;
    const shown = parentShown === parent ? path : `${parentShown}/${entry.name}`;
    if (entry.isSymbolicLink()) isPlain = false;
    try {
      if (entry.isDirectory()) search(entry.name, shown, path, depth);
      else if (entry.isSymbolicLink() && statSync(path).isDirectory()) search(entry.name, shown, follow(path), depth);
      else if (depth === 1 && /\.(md|zip|skill)$/i.test(entry.name) && !NOT_A_SKILL.test(entry.name)) {
        const fix = /\.md$/i.test(entry.name)
          ? `Move it to ${dirname(shown)}/NAME/SKILL.md`
          : "Use `nanobot skills install` on it";
        reject(entry.name.replace(/\.\w+$/, ""), shown, `A skill needs a folder of its own. ${fix}.`);
      }
    } catch (error) {
      isPlain = false;
      const cause = isMissing(error) ? "it is a link to something that is not there" : describeError(error);
      reject(entry.name, shown, `Cannot be opened: ${cause}.`);
    }
  }

  try {
    search(basename(root.path), root.path, follow(root.path), 0);
  } catch (error) {
    if (isMissing(error) && root.source === "extra") {
      warnings.add(`skills.extraDirs names ${root.path}, which is not there.`);
    }
    if (!isMissing(error)) warnings.add(`Cannot search ${root.path}: ${describeError(error)}.`);
  }
  const isWhole = isPlain && warnings.size === 0 && searched.has(root.path);
  return { found, folders: isWhole ? [...searched] : undefined, warnings: [...warnings] };
}

function whyNoSkill(entries: Dirent[]): string {
  const files = entries.filter((entry) => !entry.isDirectory()).map((entry) => entry.name);
  const near = files.find((name) => /^skills?\b/i.test(name)) ?? files.find((name) => /\.md$/i.test(name));
  return near
    ? `The folder has ${near} but no SKILL.md. Rename it to SKILL.md.`
    : `There is no SKILL.md in the folder, nor within ${MAX_DEPTH - 1} levels below it.`;
}
