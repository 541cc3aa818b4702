// Searches ClawHub, and fetches a skill from it after reading what its moderators and scanners say.
import * as z from "zod";
import type { Config } from "../../../config/config.ts";
import type { InstallSource } from "../../../domain/versions.ts";
import { NotFoundError, UsageError } from "../../../lib/errors.ts";
import { withoutFullStop } from "../../../lib/text/clip.ts";
import { someOf } from "../../../lib/text/format.ts";
import type { Download } from "../../../tools/web/download.ts";
import { fetchGitHub } from "../install/git.ts";
import {
  DOWNLOAD_SECONDS,
  innerPath,
  type FetchContext,
  type FetchedSource,
  type SourceTree,
} from "../install/source-tree.ts";
import { clawHubSource, parseClawHubName, parseSkillsShName, type ClawHubName } from "./names.ts";
import {
  registryUrl,
  askRegistry,
  parseAnswer,
  MalwareError,
  readAnswer,
  requireSuccess,
  cleanText,
  type OnlineSkill,
} from "./registry.ts";
import { skillsShResult } from "./skills-sh.ts";

const text = z.string().nullish();
const searchRow = z.object({
  id: text,
  source: text,
  slug: z.string(),
  ownerHandle: text,
  summary: text,
  version: text,
  downloads: z.number().nullish(),
});
const searchAnswer = z.object({ results: z.array(searchRow.nullable().catch(null)) });
const skillAnswer = z.object({
  skill: z.object({ slug: z.string() }),
  owner: z.object({ handle: text }).nullish(),
  latestVersion: z.object({ version: z.string() }).nullish(),
  moderation: z
    .object({
      isMalwareBlocked: z.boolean().nullish(),
      isSuspicious: z.boolean().nullish(),
      verdict: text,
      summary: text,
    })
    .nullish(),
});
const versionAnswer = z.object({ version: z.object({ security: z.object({ status: text }).nullish() }) });
const ambiguity = z.object({ matches: z.array(z.object({ ownerHandle: z.string(), slug: z.string() })) });
const gitHubHandoff = z.object({
  repo: z.string().regex(/^\w[\w-]*\/[\w.-]+$/),
  commit: z.string().regex(/^[\da-f]{40}$/i),
  path: z.string(),
});

function pageOf({ skills }: Config, { owner, slug }: ClawHubName): string {
  return registryUrl(skills.registries.clawhub.apiBase, `${owner ? `/${owner}` : ""}/skills/${slug}`).href;
}

/** Flagged skills are left out. ClawHub also lists skills of skills.sh, which are returned as such. */
export async function searchClawHub(
  config: Config,
  query: string,
  limit: number,
  signal: AbortSignal,
): Promise<OnlineSkill[]> {
  const { clawhub, skillsSh } = config.skills.registries;
  const url = registryUrl(clawhub.apiBase, "/api/v1/search", {
    q: query,
    limit: String(limit),
    nonSuspiciousOnly: "true",
  });
  const { results } = readAnswer(await askRegistry(url, signal), searchAnswer);
  return results.flatMap((row): OnlineSkill | [] => {
    if (!row) return [];
    const about = { description: cleanText(row.summary), downloads: row.downloads ?? undefined };
    if (row.source === "skills-sh") {
      const mirrored = skillsSh.enabled && parseSkillsShName(row.id ?? "");
      return mirrored ? { ...skillsShResult(config, mirrored), ...about } : [];
    }
    const name = parseClawHubName(row.ownerHandle ? `${row.ownerHandle}/${row.slug}` : row.slug);
    if (!name) return [];
    const [source, version] = [clawHubSource(name).location, cleanText(row.version) || undefined];
    return { registry: "ClawHub", name: name.slug, source, version, page: pageOf(config, name), ...about };
  });
}

export async function fetchFromClawHub(source: InstallSource, context: FetchContext): Promise<FetchedSource> {
  const { config, signal } = context;
  const { apiBase } = config.skills.registries.clawhub;
  const typed = parseClawHubName(source.location);
  if (!typed) throw new UsageError(`${source.location} is not a name on ClawHub.`);
  const ask = (path: string, ownerHandle?: string): Promise<Download> =>
    askRegistry(registryUrl(apiBase, `/api/v1/skills/${path}`, { ownerHandle }), signal);

  const found = await ask(typed.slug, typed.owner);
  if (found.status === 404) {
    throw new NotFoundError(`ClawHub has no skill ${source.location}. Search for its exact name.`);
  }
  if (found.status === 409) throw ambiguous(typed.slug, found);
  const { skill, owner, latestVersion, moderation } = readAnswer(found, skillAnswer);
  // A slug may be an old one, and may later be taken by a second publisher, so the full current name is recorded.
  const name = parseClawHubName([owner?.handle ?? typed.owner, skill.slug].filter(Boolean).join("/")) ?? typed;
  const version = source.ref ?? latestVersion?.version;

  const verdicts = [moderation?.verdict];
  const requireNoMalware = (): void => {
    if (!moderation?.isMalwareBlocked && !verdicts.includes("malicious")) return;
    throw new MalwareError(`ClawHub has flagged ${source.location} as malware.`);
  };
  requireNoMalware();
  // The skill's flags describe its latest version. An older one has a scan of its own.
  if (source.ref && source.ref !== latestVersion?.version) {
    const older = await ask(`${name.slug}/versions/${encodeURIComponent(source.ref)}`, name.owner);
    verdicts.push(readAnswer(older, versionAnswer).version.security?.status);
    requireNoMalware();
  }
  const isSuspicious = moderation?.isSuspicious || verdicts.includes("suspicious");
  const summary = withoutFullStop(cleanText(moderation?.summary));

  const url = registryUrl(apiBase, "/api/v1/download", { slug: name.slug, ownerHandle: name.owner, version });
  return {
    ...(await filesIn(await askRegistry(url, signal, DOWNLOAD_SECONDS), context)),
    source: clawHubSource({ ...name, version: source.ref }),
    listing: {
      name: name.slug,
      publisher: name.owner,
      version: cleanText(version) || undefined,
      page: pageOf(config, name),
      suspicion: isSuspicious ? `ClawHub has flagged it as suspicious${summary && ` (${summary})`}.` : undefined,
    },
  };
}

function ambiguous(slug: string, answer: Download): UsageError {
  const names = parseAnswer(answer, ambiguity)?.matches.map((match) =>
    cleanText(`clawhub:${match.ownerHandle}/${match.slug}`),
  );
  return new UsageError(
    `Several publishers have a skill ${slug}. Name one: ${someOf(names ?? [`clawhub:OWNER/${slug}`])}.`,
  );
}

/** A download is a ZIP, or JSON that names the commit on GitHub which ClawHub has scanned. */
async function filesIn(answer: Download, context: FetchContext): Promise<Pick<FetchedSource, "tree" | "within">> {
  requireSuccess(answer);
  if (!answer.contentType.includes("json")) return { tree: await zipTree(answer.bytes), within: "" };
  const { repo, commit, path } = readAnswer(answer, gitHubHandoff);
  return { tree: await fetchGitHub(repo, commit, context), within: innerPath(path).replace(/(^|\/)skill\.md$/i, "") };
}

/** ClawHub adds a file of its own to each ZIP. */
async function zipTree(bytes: Buffer): Promise<SourceTree> {
  const tree = await (await import("../install/archive.ts")).archiveTree(bytes);
  tree.entries.delete("_meta.json");
  return tree;
}
