// The doctor's answer for a name that no skill has.
import { basename, dirname, join } from "node:path";
import type { Config } from "../../../config/config.ts";
import type { SkillSet } from "../../../domain/skill.ts";
import { closest } from "../../../lib/text/suggest.ts";
import { entriesOf } from "../../../sandbox/disk.ts";
import type { DoctorFinding } from "../../../skills/doctor.ts";
import { foldName } from "../../../skills/library.ts";

/** Where people put skills that are not searched, under the workspace, the config's folder, the project or home. */
const WRONG_FOLDERS = [
  "",
  "skill",
  "skills",
  "Skills",
  ".skills",
  ".agent/skills",
  ".codex/skills",
  ".cursor/skills",
  ".openclaw/skills",
  ".openclaw/workspace/skills",
  "Downloads",
];

export function diagnoseMissing(config: Config, skills: SkillSet, name: string): DoctorFinding[] {
  const { workspace, home, project } = config.paths;
  const right = join(workspace, "skills", name, "SKILL.md");
  const error = (message: string, fix: string): DoctorFinding => ({ step: "path", level: "error", message, fix });
  const isNamed = (path: string): boolean =>
    foldName(basename(path).replace(/^\.|\.(md|zip|skill)$/gi, "")) === foldName(name);
  const isSkill = (path: string): boolean =>
    /\.(md|zip|skill)$/i.test(path) || entriesOf(path).some(([, entry]) => /^skill\.md$/i.test(entry.name));
  const straysIn = (folder: string): string[] =>
    entriesOf(folder).flatMap(([path]) => (isNamed(path) && isSkill(path) ? [path] : []));

  const bases = [workspace, dirname(config.paths.config), ...(project ? [project] : []), home];
  const strays = new Set(bases.flatMap((base) => WRONG_FOLDERS.flatMap((folder) => straysIn(join(base, folder)))));
  const misplaced = [...strays].map((path) =>
    error(
      `${path} is not where skills are looked for.`,
      /\.md$/i.test(path) ? `Move it to ${right}.` : `Run: nanobot skills install ${JSON.stringify(path)}`,
    ),
  );
  const nested = skills.all.flatMap((outer) =>
    [...straysIn(outer.folder), ...straysIn(join(outer.folder, "skills"))].map((path) =>
      error(`${path} is inside the skill ${outer.name}, and counts as part of it.`, `Move it so that it is ${right}.`),
    ),
  );
  const loose = skills.all
    .filter(({ path, root }) => dirname(path) === root && /^skill\.md$/i.test(basename(path)))
    .map(({ path }) => error(`${path} has no folder of its own.`, `If it is ${name}, move it to ${right}.`));
  const unsearched = skills.warnings.map((warning) => error(warning, "If the skill is there, mend that first."));

  const names = skills.all.map((skill) => skill.name);
  const near = closest(name, names) ?? names.find((known) => foldName(known).includes(foldName(name)));
  const fix = near
    ? `Did you mean ${near}?`
    : `Its file belongs at ${right}. \`nanobot skills list\` shows what was found.`;
  return [error(`There is no skill ${name}.`, fix), ...misplaced, ...nested, ...loose, ...unsearched];
}
