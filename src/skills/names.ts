// What a skill is called. That is its folder's name, unless the folder is only named for a language or a layout.
import { dirname, relative } from "node:path";
import type { Skill } from "../domain/skill.ts";

const GENERIC_FOLDER =
  /^(ts|js|typescript|javascript|node|nodejs|py|python|go|golang|rs|rust|java|ruby|php|csharp|dotnet|swift|kotlin|bash|sh|src|source|lib|dist|build|docs?|skills?|agent|main|master|default|latest|current|core|cli|sdk|app|package|template|v?\d+(\.\d+)*|en|zh|zh-cn)$/i;

export function foldName(name: string): string {
  return name.normalize("NFKC").trim().toLowerCase().replace(/[_ ]/g, "-");
}

/** The frontmatter's name, if the folder's says nothing about the skill. */
export function realNameOf(folderName: string, alias: string | undefined): string | undefined {
  if (!alias || !GENERIC_FOLDER.test(folderName)) return undefined;
  const name = foldName(alias);
  return /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u.test(name) && !GENERIC_FOLDER.test(name) ? name : undefined;
}

type Named = Pick<Skill, "name" | "alias">;

/**
 * The new name of each skill that gets one. `skills` are in order of priority, and still have their folders' names.
 *
 * A SKILL.md cannot take the name of another skill's folder, or it would get that skill's keys. And whatever a folder's
 * name meant before, as in a job or a grant, it never comes to mean another skill.
 */
export function realNames<T extends Named>(skills: T[]): Map<T, string> {
  const generic = skills.filter(({ name }) => GENERIC_FOLDER.test(name));
  const renamed = new Map<T, string>();
  if (generic.length === 0) return renamed;
  // By name, the folder's name of the skills that have it. Copies of one skill share both, and shadow each other.
  const holders = new Map(skills.map(({ name }) => [foldName(name), foldName(name)]));
  const [firstOfFolder, keptNames] = [new Map<string, T>(), new Set<string>()];
  for (const skill of generic) {
    const [folder, name] = [foldName(skill.name), realNameOf(skill.name, skill.alias)];
    if (!firstOfFolder.has(folder)) firstOfFolder.set(folder, skill);
    if (name && (holders.get(name) ?? folder) === folder) {
      holders.set(name, folder);
      renamed.set(skill, name);
    } else keptNames.add(folder);
  }
  for (const [folder, first] of firstOfFolder) if (keptNames.has(folder)) renamed.delete(first);
  return renamed;
}

/** Whether a list such as `disabledSkills` has the skill, by its name or by its folder's. */
export function isNamedIn(names: string[], { name, folderName = name }: Pick<Skill, "name" | "folderName">): boolean {
  return names.some((listed) => [foldName(name), foldName(folderName)].includes(foldName(listed)));
}

/** What a skill's versions are found by. They go by folders, and many folders may share a generic name. */
export function versionedName(workspace: string, skill: Skill | undefined): string | undefined {
  return skill?.folderName ? relative(workspace, dirname(skill.path)) : skill?.name;
}
