// Searches skills.sh, and fetches a skill that it lists. The registry holds no files: they are in a GitHub repository,
// or on the publisher's own site.
import { createHash } from "node:crypto";
import * as z from "zod";
import type { Config } from "../../../config/config.ts";
import type { InstallSource } from "../../../domain/versions.ts";
import { withDeadline } from "../../../lib/deadline.ts";
import { describeError, NotFoundError, OperationError, UsageError } from "../../../lib/errors.ts";
import { addressRuleFor } from "../../../sandbox/network/own-ports.ts";
import { download, type Download } from "../../../tools/web/download.ts";
import { fetchGitHub } from "../install/git.ts";
import { listOfferedSkills } from "../install/skill-files.ts";
import {
  DOWNLOAD_SECONDS,
  type FetchContext,
  type FetchedSource,
  type Listing,
  type SourceTree,
} from "../install/source-tree.ts";
import { parseSkillsShName, skillsShSource, type SkillsShName } from "./names.ts";
import {
  registryUrl,
  askRegistry,
  MalwareError,
  readAnswer,
  requireSuccess,
  cleanText,
  type OnlineSkill,
} from "./registry.ts";

const searchRow = z.object({
  id: z.string(),
  name: z.string(),
  source: z.string().nullish(),
  installs: z.number().nullish(),
});
const searchAnswer = z.object({ skills: z.array(searchRow.nullable().catch(null)) });
/** By skill, and then by auditor. */
const auditAnswer = z.record(
  z.string(),
  z.record(z.string(), z.object({ risk: z.string() }).nullable().catch(null)).nullable(),
);
const siteEntry = z.object({
  name: z.string(),
  type: z.enum(["skill-md", "archive"]),
  url: z.string(),
  digest: z.string(),
});
const siteIndex = z.object({ skills: z.array(siteEntry.nullable().catch(null)) });

/** skills.sh knows a skill by its frontmatter's name, in lower case and with hyphens. */
const slugOf = (name = ""): string => (name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-");

export function skillsShResult({ skills }: Config, name: SkillsShName): OnlineSkill {
  const page = registryUrl(skills.registries.skillsSh.apiBase, `/${name.origin}/${name.skill}`).href;
  return { registry: "skills.sh", name: name.skill, source: skillsShSource(name).location, description: "", page };
}

export async function searchSkillsSh(
  config: Config,
  query: string,
  limit: number,
  signal: AbortSignal,
): Promise<OnlineSkill[]> {
  const url = registryUrl(config.skills.registries.skillsSh.apiBase, "/api/search", { q: query, limit: String(limit) });
  const { skills } = readAnswer(await askRegistry(url, signal), searchAnswer);
  return skills.flatMap((row) => {
    if (!row) return [];
    const isFullId = !row.source || row.id.toLowerCase().startsWith(`${row.source.toLowerCase()}/`);
    const name = parseSkillsShName(isFullId ? row.id : `${row.source}/${slugOf(row.name)}`);
    return name ? { ...skillsShResult(config, name), downloads: row.installs ?? undefined } : [];
  });
}

export async function fetchFromSkillsSh(source: InstallSource, context: FetchContext): Promise<FetchedSource> {
  const name = parseSkillsShName(source.location);
  if (!name) throw new UsageError(`${source.location} is not a name on skills.sh.`);
  let verdict = await auditOf(name.origin, [name.skill], context);
  const isRepository = name.origin.includes("/");
  const tree = isRepository ? await fetchGitHub(name.origin, undefined, context) : await siteTree(name, context);

  const offers = await listOfferedSkills({ tree, source, within: "" });
  const offer =
    offers.find((each) => slugOf(each.manifest.alias ?? each.name) === slugOf(name.skill)) ??
    offers.find((each) => slugOf(each.name) === slugOf(name.skill)) ??
    (isRepository ? undefined : offers[0]);
  if (!offer) throw new NotFoundError(`${name.origin} has no skill ${name.skill}. Search for its exact name.`);
  // A skill is found by its folder's name or by that in its frontmatter, and its audits may stand under either.
  const names = [name.skill, offer.name, offer.manifest.alias ?? offer.name];
  if (new Set(names.map(slugOf)).size > 1) {
    const underAllNames = await auditOf(name.origin, names, context);
    if (!verdict.suspicion) verdict = underAllNames;
  }
  const { page } = skillsShResult(context.config, name);
  return { tree, source, within: offer.folder, listing: { name: name.skill, page, ...verdict } };
}

/**
 * Several firms rate each skill. The worst rating counts: "critical" as malware, and "high" as suspicious. Each spelling
 * that leads to the skill is asked for, since the registry says nothing about one that it does not list.
 */
async function auditOf(
  origin: string,
  names: string[],
  { config, signal }: FetchContext,
): Promise<Pick<Listing, "suspicion" | "audit">> {
  const slugs = new Set(names.map(slugOf));
  const skills = [...new Set([...names.map((name) => name.toLowerCase()), ...slugs])].join();
  const ratings: { auditor: string; risk: string }[] = [];
  let failure = "";
  for (const source of new Set([origin, origin.toLowerCase()])) {
    const url = registryUrl(config.skills.registries.skillsSh.auditBase, "/audit", { source, skills });
    try {
      for (const [name, results] of Object.entries(readAnswer(await askRegistry(url, signal), auditAnswer))) {
        for (const [auditor, result] of Object.entries(results ?? {})) {
          if (result && slugs.has(slugOf(name))) ratings.push({ auditor, risk: result.risk.toLowerCase() });
        }
      }
    } catch (error) {
      signal.throwIfAborted();
      failure = `not known, since the audits of skills.sh cannot be read: ${describeError(error)}`;
    }
  }
  const audit =
    cleanText([...new Set(ratings.map(({ auditor, risk }) => `${auditor}: ${risk}`))].join(", ")) ||
    failure ||
    "none yet";
  const isRated = (level: string): boolean => ratings.some(({ risk }) => risk === level);
  if (isRated("critical")) throw new MalwareError(`skills.sh rates ${origin}/${names[0]} a critical risk (${audit}).`);
  return { audit, suspicion: isRated("high") ? `skills.sh rates it a high risk (${audit}).` : undefined };
}

/** Reads a skill from the index that a site publishes. Strangers chose these addresses, so they must be public. */
async function siteTree({ origin, skill }: SkillsShName, { config, signal }: FetchContext): Promise<SourceTree> {
  const rule = addressRuleFor(config);
  const get = (url: URL): Promise<Download> =>
    withDeadline(DOWNLOAD_SECONDS, signal, (limited) => download(url, { rule }, limited));
  const index = await get(new URL(`https://${origin}/.well-known/agent-skills/index.json`));
  const entry = readAnswer(index, siteIndex).skills.find((each) => slugOf(each?.name) === slugOf(skill));
  if (!entry) return { entries: new Map(), read: async () => [] };

  const answer = await get(new URL(entry.url, index.url));
  requireSuccess(answer);
  const { bytes } = answer;
  if (entry.digest.toLowerCase() !== `sha256:${createHash("sha256").update(bytes).digest("hex")}`) {
    throw new OperationError("the download does not match the digest in the site's index");
  }
  if (entry.type === "archive") return (await import("../install/archive.ts")).archiveTree(bytes);
  return {
    entries: new Map([["SKILL.md", { mode: 0o644, size: bytes.length }]]),
    read: async (paths) => paths.map(() => bytes),
  };
}
