// A loopback ClawHub, and a loopback skills.sh with its audit service. ClawHub's rules follow its server's source, and
// those of skills.sh its client's.
import type { ServerResponse } from "node:http";
import { zipSync } from "fflate";
import { demand, Refusal, sendJson, serve, type Incoming } from "./server.ts";

type Scan = "clean" | "suspicious" | "malicious";

export interface ClawHubSkill {
  owner: string;
  slug: string;
  summary?: string;
  /** The last is the latest. A skill that lives on GitHub has none. */
  versions?: { version: string; files: Record<string, string>; scan?: Scan; withdrawn?: true }[];
  github?: { repo: string; commit: string; path: string };
  flag?: Exclude<Scan, "clean"> | "pending";
  /** Earlier names, as owner/slug, that still lead to it. */
  formerly?: string[];
}

export interface SkillsShSkill {
  source: string;
  name: string;
  summary?: string;
  /** Each auditor's rating. */
  audits?: Record<string, string>;
}

const plain = (response: ServerResponse, status: number, text: string, headers = {}) =>
  void response.writeHead(status, { "content-type": "text/plain; charset=utf-8", ...headers }).end(text);
const matches = (query: string, ...texts: (string | undefined)[]) =>
  query.split(" ").some((word) => texts.join(" ").toLowerCase().includes(word.toLowerCase()));

/** `rejections` lists the requests that no correct client would send. */
async function startService(handle: (request: Incoming, response: ServerResponse) => void) {
  const [requests, rejections] = [[] as string[], [] as string[]];
  /** Each is the answer to one of the next requests. */
  const faults: { status: number; text: string; headers?: object }[] = [];
  const server = await serve(async (request, response) => {
    requests.push(request.url.pathname + request.url.search);
    const fault = faults.shift();
    if (fault) return plain(response, fault.status, fault.text, fault.headers);
    try {
      demand(request.method === "GET" && !request.headers.authorization, "Only anonymous reads are expected");
      handle(request, response);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.status === 400) rejections.push(error.message);
      plain(response, error.status, error.message);
    }
  });
  return { ...server, requests, rejections, faults };
}

export async function startRegistries() {
  const published: ClawHubSkill[] = [];
  const listed: SkillsShSkill[] = [];

  function search(query: URLSearchParams) {
    const q = query.get("q") ?? "";
    const isHidden = ({ flag }: ClawHubSkill) =>
      flag === "suspicious" ? query.get("nonSuspiciousOnly") === "true" : flag !== undefined;
    const own = published
      .filter((skill) => matches(q, skill.slug, skill.summary) && !isHidden(skill))
      .map(({ owner, slug, summary = null, versions }) => ({
        id: `clawhub:k${slug.length}`,
        source: "clawhub",
        slug,
        summary,
        ownerHandle: owner,
        version: versions?.at(-1)?.version ?? null,
        downloads: 42,
      }));
    const mirrored = listed
      .filter(({ name, summary }) => summary && matches(q, name, summary))
      .map(({ source, name, summary }) => ({
        id: `skills-sh:${source}/${name}`,
        source: "skills-sh",
        slug: name,
        summary,
        ownerHandle: source.split("/")[0],
        version: null,
        downloads: 7,
      }));
    return { results: [...own, ...mirrored].slice(0, Number(query.get("limit") ?? 10)) };
  }

  function download(skill: ClawHubSkill, wanted: string | null, response: ServerResponse) {
    demand(skill.flag !== "malicious", "Blocked: this skill has been flagged as malicious by ClawScan.", 403);
    demand(skill.flag !== "pending", "This skill is pending a ClawScan security review.", 423);
    if (skill.github && !wanted) return sendJson(response, 200, { sourceRef: "public-github", ...skill.github });
    const { version, files } = release(skill, wanted);
    const entries = Object.entries({ ...files, "_meta.json": JSON.stringify({ slug: skill.slug, version }) });
    const zip = zipSync(Object.fromEntries(entries.map(([path, text]) => [path, Buffer.from(text)])));
    response.writeHead(200, { "content-type": "application/zip" }).end(zip);
  }

  function release({ versions = [] }: ClawHubSkill, wanted: string | null) {
    const found = wanted ? versions.find(({ version }) => version === wanted) : versions.at(-1);
    demand(found, "Version not found", 404);
    demand(!found.withdrawn, "Version not available", 410);
    return found;
  }

  const clawhub = await startService(({ url: { pathname, searchParams: query } }, response) => {
    if (pathname === "/api/v1/search") return sendJson(response, 200, search(query));
    const [, inPath, version] = /^\/api\/v1\/skills\/([^/]+)(?:\/versions\/([^/]+))?$/.exec(pathname) ?? [];
    const slug = pathname === "/api/v1/download" ? query.get("slug") : inPath;
    demand(slug, `No route or no slug: ${pathname}`);
    const handle = query.get("ownerHandle");
    const found = published.filter((each) =>
      [`${each.owner}/${each.slug}`, ...(each.formerly ?? [])].some((name) =>
        handle ? name === `${handle}/${slug}` : name.endsWith(`/${slug}`),
      ),
    );
    const [skill] = found;
    demand(skill, "Skill not found", 404);
    if (found.length > 1) {
      const choices = found.map(({ owner }) => ({ ownerHandle: owner, slug, ref: `@${owner}/${slug}` }));
      return sendJson(response, 409, { code: "AMBIGUOUS_SKILL_SLUG", slug, matches: choices });
    }
    if (!inPath) return download(skill, query.get("version"), response);
    if (version) {
      const { scan: status = "clean" } = release(skill, decodeURIComponent(version));
      return sendJson(response, 200, { version: { version, security: { status } } });
    }
    const { flag, versions } = skill;
    const flags = { isMalwareBlocked: flag === "malicious", isSuspicious: flag === "suspicious", verdict: flag };
    sendJson(response, 200, {
      skill: { slug: skill.slug, summary: skill.summary ?? null },
      owner: { handle: skill.owner },
      latestVersion: versions ? { version: versions.at(-1)?.version } : null,
      moderation: flag && flag !== "pending" ? { ...flags, summary: "Detected: dynamic code execution" } : null,
    });
  });

  const skillsSh = await startService(({ url: { pathname, searchParams: query } }, response) => {
    if (pathname === "/audit") {
      const [source, names] = [query.get("source"), query.get("skills")?.split(",")];
      demand(source && names, "source and skills are required");
      const audited = listed.filter((each) => each.source === source && names.includes(each.name));
      const results = ({ audits = {} }: SkillsShSkill) =>
        Object.fromEntries(Object.entries(audits).map(([firm, risk]) => [firm, { risk, analyzedAt: "2026-08-13" }]));
      return sendJson(response, 200, Object.fromEntries(audited.map((each) => [each.name, results(each)])));
    }
    const q = query.get("q");
    demand(pathname === "/api/search" && q, `No route or no query: ${pathname}`);
    const skills = listed
      .filter(({ name }) => matches(q, name))
      .map(({ source, name }) => ({ id: `${source}/${name}`, skillId: name, name, source, installs: 7 }));
    sendJson(response, 200, { query: q, skills: skills.slice(0, Number(query.get("limit") ?? 10)) });
  });

  return {
    /** What ClawHub has, and what skills.sh lists. Tests add to them. */
    published,
    listed,
    clawhub,
    skillsSh,
    /** For `skills.registries`. */
    config: { clawhub: { apiBase: clawhub.url }, skillsSh: { apiBase: skillsSh.url, auditBase: skillsSh.url } },
    close: () => Promise.all([clawhub.close(), skillsSh.close()]),
  };
}
