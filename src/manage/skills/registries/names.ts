// How a skill in a registry is written: `clawhub:OWNER/SLUG` and `skills-sh:OWNER/REPO/SKILL`.
import type { InstallSource } from "../../../domain/versions.ts";
import { UsageError } from "../../../lib/errors.ts";

const PART = String.raw`[a-z\d][\w.-]{0,199}`;
const CLAWHUB = new RegExp(
  String.raw`^(?:@?(${PART})/(?:skills/)?)?(${PART})(?:[@#]v?(\d[\w.+-]{0,63}|latest))?$`,
  "i",
);
/** The origin is a GitHub repository or, for a site that publishes its own skills, a host. */
const SKILLS_SH = new RegExp(
  String.raw`^(${PART}/${PART}|[a-z\d-]+(?:\.[a-z\d-]+)+)[/@]([\p{L}\p{N}][\p{L}\p{N}_.:&-]{0,199})$`,
  "iu",
);

export interface ClawHubName {
  /** A slug alone is enough while only one publisher has it. */
  owner?: string;
  slug: string;
  version?: string;
}

export interface SkillsShName {
  origin: string;
  skill: string;
}

export function parseClawHubName(text: string): ClawHubName | undefined {
  const [, owner, slug, version] = CLAWHUB.exec(text.replace(/^clawhub:/i, "")) ?? [];
  if (!slug) return undefined;
  return { owner: owner?.toLowerCase(), slug: slug.toLowerCase(), version: version === "latest" ? undefined : version };
}

export function parseSkillsShName(text: string): SkillsShName | undefined {
  const [, origin, skill] = SKILLS_SH.exec(text.replace(/^skills[-.]?sh:/i, "")) ?? [];
  // GitHub takes `repo.git` for `repo`, but skills.sh would have no audits under that name.
  return origin && skill ? { origin: origin.replace(/(\.git)+$/i, ""), skill } : undefined;
}

export function clawHubSource({ owner, slug, version }: ClawHubName): InstallSource {
  return { kind: "clawhub", location: `clawhub:${owner ? `${owner}/` : ""}${slug}`, ref: version };
}

export function skillsShSource({ origin, skill }: SkillsShName): InstallSource {
  return { kind: "skills-sh", location: `skills-sh:${origin}/${skill}` };
}

/**
 * Reads our own forms, the address of a registry's page, and what the registries' own clients take: `@owner/slug` and
 * `owner/repo@skill`. Undefined for text that names no registry.
 */
export function parseRegistrySource(text: string): InstallSource | undefined {
  const [, host, path = ""] = /^(?:https?:\/\/)?(?:www\.)?(clawhub\.(?:ai|com)|skills\.sh)\/([^?#]*)/i.exec(text) ?? [];
  const name = (host ? path.replace(/^site\//, "") : text).replace(/\/$/, "").replace(/:\s+/, ":");
  if (/^(clawhub[:.]|@)/i.test(host ?? text)) {
    const parsed = parseClawHubName(name);
    if (parsed) return clawHubSource(parsed);
    throw new UsageError("Write a skill on ClawHub as clawhub:SLUG or clawhub:OWNER/SLUG, and a version as @1.2.0.");
  }
  if (!host && !/^(skills[-.]?sh:|[\w-]+\/[\w.-]+@[^/]+$)/i.test(text)) return undefined;
  const parsed = parseSkillsShName(name);
  if (parsed) return skillsShSource(parsed);
  throw new UsageError(
    "Write a skill on skills.sh as skills-sh:OWNER/REPO/SKILL. For a whole repository, give OWNER/REPO.",
  );
}
