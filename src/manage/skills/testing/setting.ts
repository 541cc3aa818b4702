import { isWithin } from "../../../config/paths.ts";
import { HEARTBEAT_FILE, PERSONA_FILES, workspacePath } from "../../../config/workspace-files.ts";
import { readWorkspaceFile } from "../../../context/workspace.ts";
import type { Skill } from "../../../domain/skill.ts";
import { policyFor } from "../../../sandbox/policy.ts";
import { skillRoots } from "../../../skills/roots.ts";
import { readFolder, type Files } from "../../../skills/test-files.ts";
import type { Bench } from "./bench.ts";

/** What every run of a skill's cases starts from. */
export interface Setting {
  skill: Skill;
  persona: Files;
  working: Files;
  warning?: string;
}

export function readSetting({ real: { config }, scratch }: Bench, skill: Skill, hidden: string[]): Setting {
  const { workspace } = config.paths;
  const policy = policyFor(config, "private");
  const persona: Files = new Map(
    PERSONA_FILES.map((name) => [name, { bytes: Buffer.from(readWorkspaceFile(policy, name).text), mode: 0o600 }]),
  );
  // From inside the skill, a copy of the working folder would be a copy of the skill or of its answers.
  if (isWithin(policy.cwd, skill.folder)) return { skill, persona, working: new Map() };
  const own = [...PERSONA_FILES, "USER.md", "memory", HEARTBEAT_FILE].map((name) => workspacePath(workspace, name));
  const skills = [...skillRoots(config, "private").map(({ path }) => path), skill.folder];
  const skipped = [...own, ...skills, ...hidden, ...policy.hidden, workspace, scratch];
  const { files, warning } = readFolder(policy.cwd, skipped);
  return { skill, persona, working: files, warning };
}
