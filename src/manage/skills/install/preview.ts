// What the owner should know of a skill before agreeing to install or update it.
import { join } from "node:path";
import type { Assistant } from "../../../assistant/assistant.ts";
import type { Skill } from "../../../domain/skill.ts";
import { ConflictError } from "../../../lib/errors.ts";
import { oneLine } from "../../../lib/text/clip.ts";
import { policyFor } from "../../../sandbox/policy.ts";
import { scriptFault, type DoctorFinding } from "../../../skills/doctor.ts";
import { foldName } from "../../../skills/names.ts";
import { requirementCheck } from "../../../skills/requirements.ts";
import { risksIn, type Risk } from "./risks.ts";
import type { SkillFiles, OfferedSkill } from "./skill-files.ts";
import type { Listing } from "./source-tree.ts";

export interface SkillPreview extends Pick<Skill, "name" | "version" | "description" | "requires" | "allowedTools"> {
  fileCount: number;
  totalBytes: number;
  scripts: string[];
  /** The requirements that this machine and config do not meet. */
  unmet: string[];
  /** The variables that the config already gives to a skill of this name. */
  grantedVariables: string[];
  alwaysOn: boolean;
  disabled: boolean;
  /** Scripts that cannot run as they were saved. */
  scriptFaults: DoctorFinding[];
  risks: Risk[];
  /** Present when it comes from a registry. */
  listing?: Listing;
}

/** Throws if a registry has flagged the skill as suspicious, unless the owner has asked for it in spite of that. */
export function requireUnflagged(listing: Listing | undefined, allowSuspicious = false): void {
  if (!listing?.suspicion || allowSuspicious) return;
  throw new ConflictError(
    `${listing.suspicion} Read ${listing.page} first. To take it in spite of that, add --allow-suspicious.`,
  );
}

export function previewSkill(
  { config, secrets }: Assistant,
  { name, manifest }: OfferedSkill,
  contents: SkillFiles,
  listing?: Listing,
): SkillPreview {
  const { version, description, requires, allowedTools } = manifest;
  const files = [...contents].flatMap(([path, item]) => ("bytes" in item ? { path: oneLine(path), ...item } : []));
  const unmetNeeds = requirementCheck(config, secrets, policyFor(config, "private"));
  const folder = join(config.paths.workspace, "skills", name);
  return {
    name,
    version: listing?.version ?? version,
    description,
    requires,
    allowedTools,
    fileCount: files.length,
    totalBytes: files.reduce((sum, { bytes }) => sum + bytes.length, 0),
    scripts: files.filter(({ path, mode }) => mode & 0o100 || path.startsWith("scripts/")).map(({ path }) => path),
    unmet: unmetNeeds({ ...manifest, name, source: "workspace" }),
    grantedVariables: Object.keys(config.skills.entries[name]?.env ?? {}),
    alwaysOn: manifest.always ?? false,
    disabled: config.agents.defaults.disabledSkills.map(foldName).includes(foldName(name)),
    scriptFaults: files.flatMap(({ path, bytes, mode }) => scriptFault(folder, path, bytes, mode) ?? []),
    risks: risksIn(contents),
    listing,
  };
}
