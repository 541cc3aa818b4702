import { join } from "node:path";
import { configuredPath, type Config } from "../config/config.ts";
import type { SkillSource } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { PACKAGE_ROOT } from "../lib/package-root.ts";

export interface Root {
  path: string;
  source: SkillSource;
}

/** Where other agents keep their skills. */
const SHARED_FOLDERS = [".nano-agent/skills", ".agents/skills", ".claude/skills"];

/** The folders that are searched for skills, the highest priority first. */
export function skillRoots(config: Config, audience: Audience): Root[] {
  const { workspace, project, home } = config.paths;
  const under = (base: string | undefined, source: SkillSource): Root[] =>
    base ? SHARED_FOLDERS.map((folder) => ({ path: join(base, folder), source })) : [];
  const roots: Root[] = [
    { path: join(workspace, "skills"), source: "workspace" },
    ...under(workspace, "workspace"),
    ...under(project, "project"),
    ...under(home, "home"),
    ...config.skills.extraDirs.map((folder): Root => ({ path: configuredPath(config, folder), source: "extra" })),
    { path: join(PACKAGE_ROOT, "builtin-skills"), source: "builtin" },
  ];
  return roots
    .filter(({ path }, index) => roots.findIndex((root) => root.path === path) === index)
    .filter(({ source }) => audience === "private" || source === "workspace" || source === "builtin");
}
